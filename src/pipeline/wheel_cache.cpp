#include "pipeline/wheel_cache.h"

#include "base/hash.h"
#include "base/json.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/state.h"

namespace apexbuild {
namespace {

// Hashed, since a variable may hold a secret.
StringMap variable_hashes(const Strings& names) {
  const StringMap environment = current_environment();
  StringMap hashes;
  for (const auto& name : names)
    hashes[name] = environment.contains(name) ? short_hash(environment.at(name)) : "unset";
  return hashes;
}

Strings differences(const Json& before, const Inputs& now) {
  if (!before.is_object()) return {"there is no earlier build with this Python and recipe"};
  Inputs all = now;
  for (const auto& item : before.items()) all.emplace(item.key(), "");
  Strings reasons;
  for (const auto& [name, value] : all) {
    const std::string old = before.value(name, "");
    if (old != value)
      reasons.push_back(fmt::format(R"({} changed from "{}" to "{}")", name, old, value));
  }
  if (reasons.empty()) reasons.emplace_back("its wheel is no longer in the cache");
  return reasons;
}

}  // namespace

WheelCache::WheelCache(const Cache& cache, Inputs inputs, const Path& workspace)
    : inputs_(std::move(inputs)),
      folder_(cache.entry("wheels", short_hash(dump(inputs_)))),
      last_inputs_(workspace / "inputs.json") {}

std::optional<VerifiedWheel> WheelCache::find(Strings& reasons) const {
  const Json entry = read_state(folder_ / "entry.json");
  if (!entry.is_object()) {
    reasons = differences(read_state(last_inputs_), inputs_);
    return std::nullopt;
  }
  const VerifiedWheel wheel{folder_ / entry.at("file").get<std::string>(),
                            entry.at("sha256"),
                            entry.at("modules"),
                            entry.at("checks"),
                            entry.at("left_out"),
                            entry.at("variant"),
                            true};
  if (const auto file = first_changed(entry.at("stamps"))) reasons.push_back(*file + " changed");
  for (const auto& [name, hash] : entry.at("variables").get<StringMap>()) {
    if (variable_hashes({name})[name] != hash)
      reasons.push_back(name + ", which setup.py reads, changed");
  }
  if (sha256_hex(read_file_or_empty(wheel.path)) != wheel.sha256)
    reasons.emplace_back("the cached wheel is damaged");
  return reasons.empty() ? std::optional(wheel) : std::nullopt;
}

VerifiedWheel WheelCache::store(VerifiedWheel wheel, const DiscoveredInputs& discovered) const {
  const Path file = folder_ / wheel.path.filename();
  write_file(file, read_file(wheel.path));
  write_state(folder_ / "entry.json", {{"inputs", inputs_},
                                       {"file", file.filename().string()},
                                       {"sha256", wheel.sha256},
                                       {"modules", wheel.modules},
                                       {"checks", wheel.checks},
                                       {"left_out", wheel.left_out},
                                       {"variant", wheel.variant},
                                       {"stamps", discovered.stamps},
                                       {"variables", variable_hashes(discovered.variables)}});
  write_state(last_inputs_, inputs_);
  wheel.path = file;
  return wheel;
}

}  // namespace apexbuild
