#include "hloprof/hlo/text_cleanup.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "hloprof/base/pasted_text.h"
#include "hloprof/hlo/scanner.h"

namespace hloprof {
namespace {

constexpr absl::string_view kHeader = "HloModule ";
constexpr size_t kMaxPrefix = 512;

// A header, a computation or an instruction, after any comments.
bool StartsAsHlo(absl::string_view text) {
  Scanner in(text);
  const absl::string_view first = in.Name();
  if (first == "HloModule" || first == "ENTRY" || first == "FileNames") {
    return true;
  }
  if (first.empty()) return false;
  if (in.Peek() == '(' && in.SkipBrackets<'(', ')'>()) {
    return in.Consume('-') && in.Consume('>');
  }
  const bool in_computation = in.Consume('{');
  if ((in_computation ? in.Name() : first) == "ROOT") in.Name();
  if (!in.Consume('=')) return false;
  in.SkipSpace();
  return in.SkipShape();
}

// What follows `prefix` in `line`. The numbers in a prefix, and the spaces that
// pad them, vary from line to line.
std::optional<absl::string_view> AfterPrefix(absl::string_view line,
                                             absl::string_view prefix) {
  const auto varies = [](char c) { return absl::ascii_isdigit(c) || c == ' '; };
  size_t at = 0;
  for (const char c : prefix) {
    if (varies(c)) continue;
    while (at < line.size() && varies(line[at])) ++at;
    if (at == line.size() || line[at] != c) return std::nullopt;
    ++at;
  }
  // A prefix may end in a number, with or without a space after it.
  const absl::string_view tail = absl::StripTrailingAsciiWhitespace(
      prefix.substr(prefix.find_last_not_of("0123456789 ") + 1));
  for (size_t n = std::count(tail.begin(), tail.end(), ' ') + !tail.empty();
       n > 0; --n) {
    while (at < line.size() && line[at] == ' ') ++at;
    while (at < line.size() && absl::ascii_isdigit(line[at])) ++at;
  }
  if (at < line.size() && line[at] == ' ' && absl::EndsWith(prefix, " ")) ++at;
  return line.substr(at);
}

// The last line of a computation, perhaps with the end of a program's string.
bool ClosesComputation(absl::string_view line) {
  line = absl::StripTrailingAsciiWhitespace(line);
  if (line == "}") return true;
  line = absl::StripLeadingAsciiWhitespace(line);
  return absl::StartsWith(line, "}\"") || absl::StartsWith(line, "}'") ||
         absl::StartsWith(line, "})\"");
}

// A notebook or a JSON log shows a module on one line, with its line ends
// escaped.
std::optional<std::string> Unescaped(absl::string_view module) {
  const absl::string_view line = module.substr(0, module.find('\n'));
  std::string text;
  if (!absl::StrContains(line, "\\n}") || !absl::CUnescape(line, &text))
    return std::nullopt;
  return text;
}

std::string ExtractModule(absl::string_view text, size_t header) {
  const size_t line_start = text.substr(0, header).rfind('\n') + 1;
  const absl::string_view prefix = text.substr(line_start, header - line_start);
  std::string out(std::count(text.begin(), text.begin() + line_start, '\n'),
                  '\n');
  // Some logs prefix every line of a message, and some only its first.
  std::optional<bool> all_prefixed;
  bool is_first = true;
  bool in_entry = false;
  bool ended = false;
  for (absl::string_view line : absl::StrSplit(text.substr(header), '\n')) {
    if (!std::exchange(is_first, false) && !line.empty()) {
      const std::optional<absl::string_view> rest =
          prefix.size() <= kMaxPrefix ? AfterPrefix(line, prefix)
                                      : std::nullopt;
      if (!all_prefixed) all_prefixed = rest.has_value();
      if (*all_prefixed) line = rest.value_or("");
    }
    // XLA prints the entry last. A further module stays, for the parser to
    // name.
    if (ended && !absl::StrContains(line, kHeader)) line = "";
    if (ended && !line.empty()) line.remove_prefix(line.find(kHeader));
    in_entry |=
        absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "ENTRY");
    if (in_entry && ClosesComputation(line)) {
      line = "}";
      ended = true;
    }
    ended |= absl::StartsWith(line, "```");
    if (!absl::StartsWith(line, "```")) out.append(line.data(), line.size());
    out += '\n';
  }
  return out;
}

}  // namespace

void CleanUpHloText(std::string* text) {
  CleanUpPastedText(text);
  if (StartsAsHlo(*text)) return;
  const size_t header = absl::string_view(*text).find(kHeader);
  if (header == std::string::npos) return;
  const std::optional<std::string> unescaped =
      Unescaped(absl::string_view(*text).substr(header));
  *text =
      unescaped ? ExtractModule(*unescaped, 0) : ExtractModule(*text, header);
}

bool LooksLikeHloText(absl::string_view head) {
  std::string text(head);
  CleanUpPastedText(&text);
  return StartsAsHlo(text) || absl::StrContains(text, kHeader);
}

}  // namespace hloprof
