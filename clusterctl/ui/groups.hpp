#pragma once

#include <map>

#include "clusterctl/remote/inventory/ranges.hpp"

namespace clusterctl {

// Hosts by what they have in common, in the order in which each thing first appeared.
template <class Key>
class HostGroups {
public:
  struct Group {
    const Key* key;
    Strings hosts;

    std::string names() const { return fold_names(hosts); }
  };

  void add(Key key, std::string host) {
    const auto [place, is_new] = places_.try_emplace(std::move(key), groups_.size());
    if (is_new) groups_.push_back({&place->first});
    groups_[place->second].hosts.push_back(std::move(host));
  }

  auto begin() const { return groups_.begin(); }
  auto end() const { return groups_.end(); }
  bool empty() const { return groups_.empty(); }

private:
  std::map<Key, size_t> places_;
  std::vector<Group> groups_;
};

}  // namespace clusterctl
