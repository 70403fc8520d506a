#include "hloprof/hlo/attributes.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "hloprof/hlo/scanner.h"

namespace hloprof {
namespace {

void SkipQuotes(Scanner& in) {
  while (in.Consume('\\') || in.Consume('"')) {
  }
}

std::optional<int64_t> WholeInteger(absl::string_view text) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(text, &value)) return std::nullopt;
  return value;
}

// Reads one field of a window, such as `stride=2x2`.
bool ParseWindowField(absl::string_view name, Scanner& in, Window& window) {
  int64_t WindowDimension::* field = nullptr;
  if (name == "size") field = &WindowDimension::size;
  if (name == "stride") field = &WindowDimension::stride;
  if (name == "pad") field = &WindowDimension::padding_low;
  if (name == "lhs_dilate") field = &WindowDimension::base_dilation;
  if (name == "rhs_dilate") field = &WindowDimension::window_dilation;
  if (field == nullptr) return in.SkipValue();
  const bool is_first = window.empty();
  size_t i = 0;
  do {
    if (is_first && i < kMaxRank) window.emplace_back();
    const std::optional<int64_t> value = in.Integer();
    if (!value || i >= window.size()) return false;
    window[i].*field = *value;
    if (name == "pad") {
      const auto high = in.Consume('_') ? in.Integer() : std::nullopt;
      if (!high) return false;
      window[i].padding_high = *high;
    }
    ++i;
  } while (in.ConsumeCurrent('x'));
  return i == window.size();
}

bool ParseRoles(absl::string_view labels, char batch, char feature,
                ConvolutionRoles& roles) {
  roles.spatial.assign(
      std::count_if(labels.begin(), labels.end(), absl::ascii_isdigit), -1);
  for (size_t i = 0; i < labels.size(); ++i) {
    const char c = labels[i];
    if (c == '?') continue;
    const size_t digit = c - '0';
    int64_t* role = c == batch                     ? &roles.batch
                    : c == feature                 ? &roles.feature
                    : digit < roles.spatial.size() ? &roles.spatial[digit]
                                                   : nullptr;
    if (role == nullptr || *role >= 0) return false;
    *role = static_cast<int64_t>(i);
  }
  return roles.batch >= 0 && roles.feature >= 0;
}

// `{{0,1},{2,3}}`.
std::optional<ReplicaGroups> ParseListedGroups(Scanner& in) {
  ReplicaGroups groups;
  while (in.Consume('{')) {
    int64_t size = 0;
    for (; in.Integer(); in.Consume(',')) ++size;
    if (!in.Consume('}')) return std::nullopt;
    groups.uneven |= groups.largest != 0 && size != groups.largest;
    groups.largest = std::max(groups.largest, size);
    in.Consume(',');
  }
  if (!in.Consume('}')) return std::nullopt;
  return groups;
}

// `mesh['a'=2,'b'=4] {'a','b':(2)2}`: a group spans the axes in braces.
std::optional<ReplicaGroups> ParseMeshGroups(absl::string_view text) {
  const auto axis_name = [](Scanner& in) -> absl::string_view {
    if (!in.Consume('\'')) return in.Name();
    const absl::string_view name = in.rest().substr(0, in.rest().find('\''));
    in.MoveTo(name.data() + name.size());
    in.Consume('\'');
    return name;
  };
  const size_t brace = text.rfind('{');
  if (brace == absl::string_view::npos) return std::nullopt;
  absl::flat_hash_map<absl::string_view, int64_t> sizes;
  Scanner mesh(text.substr(text.find('[') + 1));
  do {
    const absl::string_view name = axis_name(mesh);
    if (mesh.Consume('=')) sizes[name] = mesh.Integer().value_or(0);
  } while (mesh.Consume(','));

  int64_t devices = 1;
  for (Scanner axes(text.substr(brace + 1)); !axes.Consume('}');
       axes.Consume(',')) {
    const absl::string_view name = axis_name(axes);
    int64_t size = name.empty() ? 0 : sizes[name];
    if (axes.Consume(':') && axes.Consume('(') && axes.Integer() &&
        axes.Consume(')')) {
      size = axes.Integer().value_or(0);
    }
    if (size < 1 || __builtin_mul_overflow(devices, size, &devices)) {
      return std::nullopt;
    }
  }
  return ReplicaGroups{devices};
}

}  // namespace

std::optional<IntList> ParseIntList(absl::string_view text) {
  Scanner in(text);
  if (!in.Consume('{') && !in.Consume('[')) return std::nullopt;
  IntList list;
  while (!in.Consume('}') && !in.Consume(']')) {
    if (!list.empty() && !in.Consume(',')) return std::nullopt;
    SkipQuotes(in);
    const std::optional<int64_t> value = in.Integer();
    if (!value || list.size() == kMaxRank) return std::nullopt;
    SkipQuotes(in);
    list.push_back(*value);
  }
  return list;
}

std::optional<IntList> IntListAttribute(const HloInstruction& hlo,
                                        absl::string_view name) {
  return ParseIntList(hlo.attribute(name).value_or("{}"));
}

std::optional<int64_t> IntAttribute(const HloInstruction& hlo,
                                    absl::string_view name,
                                    std::optional<int64_t> if_absent) {
  const std::optional<absl::string_view> text = hlo.attribute(name);
  return text ? WholeInteger(*text) : if_absent;
}

bool IsOneKernelCall(const HloInstruction& hlo) {
  return hlo.opcode() == HloOpcode::kCall &&
         absl::StrContains(hlo.attribute("frontend_attributes").value_or(""),
                           "xla_cpu_small_call=\"true\"");
}

std::string StringAttribute(const HloInstruction& hlo, absl::string_view name) {
  return Unquote(hlo.attribute(name).value_or(""));
}

bool WindowDimension::IsValid() const {
  constexpr int64_t kLargest = int64_t{1} << 40;
  return std::min({size, stride, base_dilation, window_dilation}) > 0 &&
         std::min(padding_low, padding_high) >= -kLargest &&
         std::max({size, stride, base_dilation, window_dilation, padding_low,
                   padding_high}) <= kLargest;
}

Count WindowDimension::OutputSize(int64_t input) const {
  if (input < 0) return Count::Unknown();
  const absl::int128 dilated =
      input == 0 ? 0 : absl::int128(input - 1) * base_dilation + 1;
  const absl::int128 room = dilated + padding_low + padding_high -
                            (absl::int128(size - 1) * window_dilation + 1);
  return room < 0 ? 0 : Count::FromUint128(absl::uint128(room / stride + 1));
}

std::optional<Window> WindowAttribute(const HloInstruction& hlo) {
  Scanner in(hlo.attribute("window").value_or("{}"));
  if (!in.Consume('{')) return std::nullopt;
  Window window;
  while (!in.Consume('}')) {
    const absl::string_view name = in.Name();
    if (!in.Consume('=') || !ParseWindowField(name, in, window)) {
      return std::nullopt;
    }
  }
  for (const WindowDimension& dimension : window) {
    if (!dimension.IsValid()) return std::nullopt;
  }
  return window;
}

std::optional<ConvolutionDimensions> DimLabelsAttribute(
    const HloInstruction& hlo) {
  const absl::string_view text = hlo.attribute("dim_labels").value_or("");
  const size_t underscore = text.find('_');
  const size_t arrow = text.find("->");
  ConvolutionDimensions d;
  if (arrow == absl::string_view::npos || underscore > arrow ||
      !ParseRoles(text.substr(0, underscore), 'b', 'f', d.input) ||
      !ParseRoles(text.substr(underscore + 1, arrow - underscore - 1), 'o', 'i',
                  d.kernel) ||
      !ParseRoles(text.substr(arrow + 2), 'b', 'f', d.output)) {
    return std::nullopt;
  }
  return d;
}

std::optional<ReplicaGroups> ReplicaGroupsAttribute(const HloInstruction& hlo) {
  const absl::string_view text = hlo.attribute("replica_groups").value_or("{}");
  if (absl::StartsWith(text, "mesh[")) return ParseMeshGroups(text);
  if (absl::StartsWith(text, "maximal_mesh[")) return ReplicaGroups{1};
  Scanner in(text);
  if (in.Consume('{')) return ParseListedGroups(in);
  // `[groups,size]<=[...]`.
  const std::optional<IntList> iota = ParseIntList(text);
  if (!iota || iota->size() != 2 || (*iota)[1] < 1) return std::nullopt;
  return ReplicaGroups{(*iota)[1]};
}

std::optional<absl::string_view> ConfigValue(absl::string_view config,
                                             absl::string_view key) {
  for (size_t at = config.find(key); at != absl::string_view::npos;
       at = config.find(key, at + key.size())) {
    if (at > 0 && IsNameCharacter(config[at - 1])) continue;
    Scanner in(config.substr(at + key.size()));
    SkipQuotes(in);
    if (!in.Consume(':') && !in.Consume('=')) continue;
    SkipQuotes(in);
    const absl::string_view rest = in.rest();
    if (in.Current() != '{' && in.Current() != '[') {
      return rest.substr(0, rest.find_first_of("\\\",}] \n"));
    }
    // Quotes may be escaped any number of times, so only brackets are counted.
    size_t size = 0;
    for (size_t depth = 0; size < rest.size();) {
      const char c = rest[size++];
      depth += (c == '{' || c == '[') - (c == '}' || c == ']');
      if (depth == 0) break;
    }
    return rest.substr(0, size);
  }
  return std::nullopt;
}

std::optional<int64_t> ConfigInt(absl::string_view config,
                                 absl::string_view key) {
  return WholeInteger(ConfigValue(config, key).value_or(""));
}

std::optional<IntList> ConfigIntList(absl::string_view config,
                                     absl::string_view key) {
  return ParseIntList(ConfigValue(config, key).value_or("[]"));
}

}  // namespace hloprof
