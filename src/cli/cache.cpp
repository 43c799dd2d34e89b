#include "os/cache.h"

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "cli/output.h"
#include "os/files.h"
#include "os/lock.h"

namespace apexbuild {
namespace {

struct CacheEntry {
  std::string area;
  Path path;
  std::uint64_t bytes = 0;
  fs::file_time_type used;
};

// The least recently used first.
std::vector<CacheEntry> cache_entries(const Cache& cache) {
  std::vector<CacheEntry> entries;
  for (const auto& area : Cache::kAreas) {
    for (const auto& path : list_folder(cache.root() / area)) {
      std::error_code ignored;
      entries.push_back({area, path, disk_usage(path), fs::last_write_time(path, ignored)});
    }
  }
  std::ranges::sort(entries, {}, &CacheEntry::used);
  return entries;
}

std::uint64_t parse_size(const std::string& text) {
  const Strings parts = Regex(R"(^(\d{1,12}(?:\.\d+)?) ?([kmgt]?)b?$)").groups(lower(text));
  if (parts.empty())
    fail(Exit::Usage, "bad-flag", fmt::format(R"(--max-size cannot be "{}".)", text),
         "Write it like --max-size=20G");
  const double unit =
      parts[2].empty() ? 1 : std::pow(1000, std::string_view("kmgt").find(parts[2]) + 1);
  return static_cast<std::uint64_t>(std::min(1e18, std::stod(parts[1]) * unit));
}

std::uint64_t prune(const Cache& cache, const Invocation& invocation) {
  const std::uint64_t most = invocation.all                ? 0
                             : invocation.max_size.empty() ? UINT64_MAX
                                                           : parse_size(invocation.max_size);
  if (!path_exists(cache.root())) return 0;
  // Builds share this lock, so nothing is removed from under one.
  const FolderLock lock(cache.root());
  // Only a cache has the tag, so a mistaken --cache-dir loses nothing.
  if (!path_exists(cache.root() / Cache::kTag)) return 0;
  const auto entries = cache_entries(cache);
  std::uint64_t total = 0;
  for (const auto& entry : entries) total += entry.bytes;
  const auto cutoff = fs::file_time_type::clock::now() - std::chrono::days(invocation.days);
  std::uint64_t freed = 0;
  for (const auto& entry : entries) {
    if (entry.used > cutoff && total - freed <= most && !invocation.all) break;
    // Out of its place first, so that an interrupted removal leaves nothing that looks whole.
    const TempFolder bin(cache.root() / "runtime");
    move_path(entry.path, bin.path() / "entry");
    freed += entry.bytes;
  }
  return freed;
}

}  // namespace

void run_cache(const Invocation& invocation, Report& report) {
  const Cache cache(invocation.options.cache_dir);
  if (invocation.prune || invocation.all || !invocation.max_size.empty() ||
      invocation.operand == "prune") {
    const std::uint64_t freed = prune(cache, invocation);
    report.fields["freed"] = freed;
    report.closing = fmt::format("Freed {}.\n", format_bytes(freed));
  }
  std::map<std::string, std::uint64_t> sizes;
  for (const auto& entry : cache_entries(cache)) sizes[entry.area] += entry.bytes;
  std::vector<Strings> rows;
  std::uint64_t total = 0;
  for (const auto& area : Cache::kAreas) {
    rows.push_back({area, format_bytes(sizes[area])});
    total += sizes[area];
  }
  rows.push_back({"total", format_bytes(total)});
  report.fields.update({{"path", cache.root().string()}, {"bytes", total}, {"areas", sizes}});
  report.text = cache.root().string() + "\n" + format_table(rows);
}

}  // namespace apexbuild
