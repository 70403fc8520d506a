// Finds the module in text as people save and paste it.

#ifndef HLOPROF_HLO_TEXT_CLEANUP_H_
#define HLOPROF_HLO_TEXT_CLEANUP_H_

#include <string>

#include "absl/strings/string_view.h"

namespace hloprof {

// Undoes what CleanUpPastedText does, log prefixes, a string's escapes, and the
// lines around a module in a log or a Markdown fence. Lines keep their numbers.
void CleanUpHloText(std::string* text);

// Whether a file that starts with `head` holds HLO text.
bool LooksLikeHloText(absl::string_view head);

}  // namespace hloprof

#endif  // HLOPROF_HLO_TEXT_CLEANUP_H_
