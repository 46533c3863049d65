#include "partition/carving.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "backend/import.hpp"
#include "interface/ordering.hpp"
#include "passes/lowering/handlers.hpp"
#include "patterns/fusions.hpp"
#include "patterns/matcher.hpp"

namespace tenon {
namespace {

constexpr std::string_view lone_op = "op";

class Carver {
 public:
  Carver(std::span<const Op> ops, const Options& options)
      : ops_(ops),
        options_(options),
        graph_(ir::import_structure(ops)),
        needs_(ops.size()),
        awaited_(ops.size()) {
    std::unordered_map<Id, size_t> index_of;
    for (size_t i = 0; i < ops.size(); ++i) {
      index_of[ops[i].id] = i;
      for (const ir::ValueId input : graph_.node(static_cast<ir::NodeId>(i)).inputs)
        if (const ir::NodeId producer = graph_.value(input).producer; producer != ir::no_node)
          needs_[i].push_back(producer);
      for (const Id earlier : ops[i].after)
        awaited_[needs_[i].emplace_back(index_of.at(earlier))] = true;
    }
  }

  // Patterns match upwards, so going from the last op to the first finds the longest matches.
  // Only a match's root has users outside it, so the groups are convex, and in the order of their
  // roots.
  std::vector<Group> match_patterns(bool fuse) const {
    std::vector<Group> groups;
    std::vector<bool> taken(ops_.size());
    const patterns::MatchOptions free_ops{
        .may_absorb = [&](ir::NodeId id) { return !taken[id] && !awaited_[id]; }};
    for (size_t root = ops_.size(); root-- > 0;) {
      if (taken[root]) continue;
      groups.push_back(fuse ? match_at(root, free_ops) : Group{lone_op, {root}});
      for (const size_t op : groups.back().ops) taken[op] = true;
    }
    std::ranges::reverse(groups);
    return groups;
  }

  // A group's level is the most foreign ops on any path from it to the end of the graph. Groups of
  // one level have no foreign op between them, so they can merge. Counting from the end keeps work
  // on weights beside its user.
  std::vector<Group> merge_levels(std::vector<Group> groups) const {
    std::vector<size_t> group_of(ops_.size());
    for (size_t i = 0; i < groups.size(); ++i)
      for (const size_t op : groups[i].ops) group_of[op] = i;
    std::vector<size_t> levels(groups.size(), 0);
    for (size_t i = groups.size(); i-- > 0;) {
      // An End leads nowhere, unless an op is ordered after it.
      const size_t last = groups[i].ops.back();
      const bool barrier =
          is_foreign(groups[i]) && (ops_[last].kind != OpKind::End || awaited_[last]);
      if (barrier) ++levels[i];
      for (const size_t op : groups[i].ops)
        for (const size_t needed : needs_[op])
          levels[group_of[needed]] = std::max(levels[group_of[needed]], levels[i]);
    }

    // Within a level the region comes first, as the foreign ops of that level may need it.
    std::map<size_t, std::vector<Group>, std::greater<>> by_level;
    for (size_t i = 0; i < groups.size(); ++i) {
      std::vector<Group>& level = by_level.try_emplace(levels[i], 1).first->second;
      if (is_foreign(groups[i])) {
        level.push_back(std::move(groups[i]));
        continue;
      }
      level[0].ops.insert(level[0].ops.end(), groups[i].ops.begin(), groups[i].ops.end());
    }
    groups.clear();
    for (auto& [number, level] : by_level) {
      std::ranges::sort(level[0].ops);
      if (!level[0].ops.empty()) level[0].pattern = name_of_region(level[0].ops);
      std::move(level.begin() + (level[0].ops.empty() ? 1 : 0), level.end(),
                std::back_inserter(groups));
    }
    return groups;
  }

 private:
  Group match_at(size_t root, const patterns::MatchOptions& free_ops) const {
    for (const patterns::Fusion& fusion : patterns::fusions()) {
      if (!options_.enabled(fusion.name)) continue;
      const auto found = match(fusion.pattern, graph_, static_cast<ir::NodeId>(root), free_ops);
      if (!found) continue;
      Group group{fusion.name, {found->nodes().begin(), found->nodes().end()}};
      std::ranges::sort(group.ops);
      return group;
    }
    return {lone_op, {root}};
  }

  // A match never spans levels, so patterns have no say in a region but for its name.
  std::string_view name_of_region(const std::vector<size_t>& ops) const {
    const Group last =
        match_at(ops.back(), {.may_absorb = [&](ir::NodeId id) { return !awaited_[id]; }});
    return last.ops == ops ? last.pattern : "region";
  }

  bool is_foreign(const Group& group) const { return !is_supported(ops_[group.ops[0]].kind); }

  std::span<const Op> ops_;
  const Options& options_;
  ir::Graph graph_;
  Dependencies needs_;
  std::vector<bool> awaited_;  // An ordering edge leaves the op.
};

}  // namespace

bool is_supported(OpKind kind) { return passes::lowering::handler_for(kind) != nullptr; }

std::vector<Group> carve(std::span<const Op> ops, Policy policy, const Options& options) {
  const Carver carver(ops, options);
  std::vector<Group> groups = carver.match_patterns(policy == Policy::fusion);
  return policy == Policy::max ? carver.merge_levels(std::move(groups)) : groups;
}

}  // namespace tenon
