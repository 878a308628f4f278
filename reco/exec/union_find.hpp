#pragma once

#include "reco/exec/stage.hpp"

// Connected components, for threads that join nodes at once. The root of each is its lowest node, whatever the order.

namespace fles {

struct Forest {
  int* parent;  ///< A lower node of the same component, or the node itself. kNone for a node that is left out.
  int* next;    ///< After ChainMembers, it leads from a root through its component, in any order, to kNone.

  FLES_INLINE void start(int node, bool takes_part) const {
    parent[node] = takes_part ? node : kNone;
    next[node] = kNone;
  }

  /// Other threads may write meanwhile, but any value that a parent has had is an ancestor.
  [[nodiscard]] FLES_INLINE int root_of(int node) const {
    for (int above = parent[node]; above != node; above = parent[node]) {
      const int higher = parent[above];
      if (higher == above) return above;
      node = parent[node] = higher;
    }
    return node;
  }

  FLES_INLINE void unite(int a, int b) const {
    for (;;) {
      const int root_a = root_of(a);
      const int root_b = root_of(b);
      if (root_a == root_b) return;
      const int later = larger(root_a, root_b);
      b = smaller(root_a, root_b);
      a = atomic_replace(parent + later, later, b);
      if (a == later) return;
    }
  }
};

/// For each node.
struct ChainMembers {
  Forest forest;

  FLES_INLINE void operator()(int node) const {
    const int parent = forest.parent[node];
    if (parent == kNone) return;
    // A CPU comes to the nodes in order, so the parent already points to the root, and no branch is mispredicted.
    int root = forest.parent[parent];
    while (forest.parent[root] != root) root = forest.parent[root];
    forest.parent[node] = root;
    atomic_insert_behind(forest.next, root, node);
  }
};

}  // namespace fles
