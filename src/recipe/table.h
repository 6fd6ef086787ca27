#pragma once

// From entries to typed values.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recipe/keys.h"
#include "recipe/values.h"

namespace foveal {

/// A table's typed values, which remember the entries that stated them.
template <class Options>
class Stated : public Options {
 public:
  Stated() = default;
  explicit Stated(Options options) : Options(std::move(options)) {}

  /// The entry that set a member of this object, or null where that has its default or a preset's
  /// value.
  template <class Member>
  [[nodiscard]] const Entry* entry_of(const Member& member) const {
    const auto found = entries_.find(offset_of(&member));
    return found == entries_.end() ? nullptr : &found->second;
  }

  template <class... Members>
  [[nodiscard]] bool states_any(const Members&... members) const {
    return (... || (entry_of(members) != nullptr));
  }

  void note(const void* member, const Entry& entry) { entries_[offset_of(member)] = entry; }

 private:
  [[nodiscard]] std::ptrdiff_t offset_of(const void* member) const {
    return static_cast<const char*>(member) - reinterpret_cast<const char*>(this);
  }

  std::map<std::ptrdiff_t, Entry> entries_;
};

/// A key, and how it sets a member of `Options`.
template <class Options>
struct Key : KeyInfo {
  /// Returns false if the entry is not what the key expects.
  std::function<bool(const Entry&, Options&)> assign;
  const void* (*member)(const Options&) = nullptr;

  /// The same key, with one more thing said of it, as in `with(&KeyInfo::is_needed, true)`.
  template <class Trait>
  Key with(Trait KeyInfo::* trait, std::type_identity_t<Trait> value) && {
    this->*trait = value;
    return std::move(*this);
  }
};

/// The keys that set one struct. Each layer declares its own.
template <class Options>
class Table {
 public:
  explicit Table(std::vector<Key<Options>> keys) : keys_(std::move(keys)) {}

  /// A key whose `assign` sets the member `path...`.
  template <auto... kPath>
  static Key<Options> custom(std::string name, std::string expects, std::string_view help,
                             std::function<bool(const Entry&, Options&)> assign) {
    return {{std::move(name), std::move(expects), help},
            std::move(assign),
            [](const Options& options) -> const void* { return &(options.*....*kPath); }};
  }

  /// A key that stores a value of one of the kinds of values.h in the member `path...`.
  template <auto... kPath, class Kind>
  static Key<Options> key(std::string name, const Kind& kind, std::string_view help) {
    Key<Options> made = custom<kPath...>(std::move(name), kind.expects(), help,
                                         [kind](const Entry& entry, Options& options) {
                                           return store(kind.read(entry), (options.*....*kPath));
                                         });
    if constexpr (std::is_same_v<Kind, values::Texts>) {
      made.takes_names = [](std::string_view) { return true; };
    } else if constexpr (std::is_same_v<Kind, values::Path>) {
      made.is_path = [](const Entry&, std::string_view) { return true; };
    }
    return made;
  }

  /// Returns the member that it has set, or null for another table's entry. A wrong value is
  /// `bad_recipe`.
  const void* assign(const Entry& entry, Options& options) const {
    for (const Key<Options>& known : keys_) {
      if (known.covers(entry.key)) {
        if (!known.assign(entry, options)) {
          entry.reject("must be " + known.expects + ", not " + entry.text);
        }
        return known.member(options);
      }
    }
    return nullptr;
  }

  /// Applies this table's entries in their order, and passes over the others.
  [[nodiscard]] Stated<Options> read(const Entries& entries, Options defaults = {}) const {
    Stated<Options> stated(std::move(defaults));
    for (const Entry& entry : entries) {
      if (const void* member = assign(entry, stated); member != nullptr && !entry.is_preset) {
        stated.note(member, entry);
      }
    }
    return stated;
  }

  /// Appends the keys' descriptions, which refer to this table.
  void list(std::vector<KeyInfo>& keys) const {
    for (const KeyInfo& known : keys_) {
      keys.emplace_back(known).check = [this](const Entry& entry) {
        Options scratch;
        assign(entry, scratch);
      };
    }
  }

 private:
  template <class From, class To>
  static bool store(const std::optional<From>& from, To& to) {
    if (!from) {
      return false;
    }
    if constexpr (std::is_same_v<To, std::optional<From>>) {
      to = from;
    } else if constexpr (std::is_assignable_v<To&, From>) {
      to = *from;
    } else {
      if constexpr (requires { to.resize(0); }) {
        to.resize(from->size());
      }
      std::ranges::copy(*from, to.begin());
    }
    return true;
  }

  std::vector<Key<Options>> keys_;
};

}  // namespace foveal
