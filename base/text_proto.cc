#include "hloprof/base/text_proto.h"

#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/stubs/common.h"
#include "google/protobuf/text_format.h"
#include "hloprof/base/pasted_text.h"
#include "hloprof/base/status_macros.h"

namespace hloprof {
namespace {

struct FirstError : google::protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (text.empty())
      text = absl::StrCat(line + 1, ":", column + 1, ": ", message);
  }

  std::string text;
};

}  // namespace

absl::Status ParseTextProto(std::string text, absl::string_view source_name,
                            google::protobuf::Message* message) {
  CleanUpPastedText(&text);
  // The lines of a Markdown fence become comments.
  for (size_t at = 0; (at = text.find("```", at)) != std::string::npos; ++at) {
    if (at == 0 || text[at - 1] == '\n') text[at] = '#';
  }
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  if (parser.ParseFromString(text, message)) return absl::OkStatus();
  return BadInput(source_name, ":", error.text);
}

std::string PrintTextProto(const google::protobuf::Message& message) {
  std::string text;
  return google::protobuf::TextFormat::PrintToString(message, &text) ? text
                                                                     : "";
}

}  // namespace hloprof
