// Undoes what terminals, editors and web pages do to text that people copy.

#ifndef HLOPROF_BASE_PASTED_TEXT_H_
#define HLOPROF_BASE_PASTED_TEXT_H_

#include <string>

namespace hloprof {

// Leaves UTF-8 with plain line ends. Outside strings in straight quotes, it
// also straightens quotes, makes no-break spaces plain, and drops colour codes
// and zero-width spaces. Lines keep their numbers.
void CleanUpPastedText(std::string* text);

}  // namespace hloprof

#endif  // HLOPROF_BASE_PASTED_TEXT_H_
