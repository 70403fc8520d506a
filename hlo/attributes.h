// Decodes attributes on request. Each function returns nothing where the text
// is malformed.

#ifndef HLOPROF_HLO_ATTRIBUTES_H_
#define HLOPROF_HLO_ATTRIBUTES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "hloprof/hlo/hlo_module.h"

namespace hloprof {

using IntList = absl::InlinedVector<int64_t, 6>;

// Reads `{1,2}`, `[1,2]` or `["1","2"]`.
std::optional<IntList> ParseIntList(absl::string_view text);

// An absent list is empty.
std::optional<IntList> IntListAttribute(const HloInstruction& hlo,
                                        absl::string_view name);
std::optional<int64_t> IntAttribute(const HloInstruction& hlo,
                                    absl::string_view name,
                                    std::optional<int64_t> if_absent = {});
// Unquoted; empty if absent.
std::string StringAttribute(const HloInstruction& hlo, absl::string_view name);

struct WindowDimension {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t padding_low = 0;
  int64_t padding_high = 0;
  int64_t base_dilation = 1;
  int64_t window_dilation = 1;

  // Sizes, strides and dilations are positive, and nothing passes 2^40, so
  // that sums of their products fit 128 bits.
  bool IsValid() const;
  // How many places the window takes in an input of `input` elements.
  Count OutputSize(int64_t input) const;
};
using Window = absl::InlinedVector<WindowDimension, 4>;

// An absent window has no dimensions.
std::optional<Window> WindowAttribute(const HloInstruction& hlo);

// Whether it is a call that XLA's CPU backend compiles, loops and all, as one
// kernel. A trace has no events from inside it.
bool IsOneKernelCall(const HloInstruction& hlo);

// Where each kind of dimension stands in one array of a convolution. For the
// kernel, `batch` is its output feature and `feature` its input feature.
struct ConvolutionRoles {
  int64_t batch = -1;
  int64_t feature = -1;
  IntList spatial;
};
struct ConvolutionDimensions {
  ConvolutionRoles input, kernel, output;
};
std::optional<ConvolutionDimensions> DimLabelsAttribute(
    const HloInstruction& hlo);

struct ReplicaGroups {
  int64_t largest = 0;  // Zero for `{}`, which means every device.
  bool uneven = false;
};
std::optional<ReplicaGroups> ReplicaGroupsAttribute(const HloInstruction& hlo);

// The value under the first `key` at any depth of a backend config, be that
// JSON, quoted JSON or an MLIR dictionary. A scalar comes without its quotes.
std::optional<absl::string_view> ConfigValue(absl::string_view config,
                                             absl::string_view key);
std::optional<int64_t> ConfigInt(absl::string_view config,
                                 absl::string_view key);
// An absent list is empty.
std::optional<IntList> ConfigIntList(absl::string_view config,
                                     absl::string_view key);

}  // namespace hloprof

#endif  // HLOPROF_HLO_ATTRIBUTES_H_
