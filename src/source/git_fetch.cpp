#include "base/hash.h"
#include "base/json.h"
#include "base/log.h"
#include "base/regex.h"
#include "net/url.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/lock.h"
#include "os/state.h"
#include "source/git.h"
#include "source/git_handle.h"
#include "source/git_transport.h"

namespace apexbuild {
namespace {

constexpr const char* kListing = "apexbuild-listing";

StringMap hashes_under(const Path& folder) {
  StringMap hashes;
  const auto ours = [](const Path& name) { return name == kListing || name == kLockFile; };
  for (const auto& [name, file] : read_tree(folder, ours)) hashes[name] = short_hash(file.content);
  return hashes;
}

// Takes our copy back to what the last whole fetch left, or else empties it. With a damaged object,
// git would tell the server that it needs nothing, for ever.
void restore_repository(const Path& folder) {
  const Json listing = read_state(folder / kListing);
  const StringMap whole = listing.is_object() ? listing.get<StringMap>() : StringMap{};
  const StringMap now = hashes_under(folder);
  const bool intact = std::ranges::includes(now, whole);
  for (const auto& [name, hash] : now) {
    if (!intact || !whole.contains(name)) remove_tree(folder / name);
  }
}

// libgit2 tells of a full disk only in the system's own words.
void require_space(const Path& folder) {
  if (fs::space(folder).available >= kMiB) return;
  throw fs::filesystem_error(git_message(), folder,
                             std::make_error_code(std::errc::no_space_on_device));
}

GitHandle<git_repository> open_cached_repository(const Path& folder) {
  restore_repository(folder);
  auto repository = open_repository(folder.string());
  if (!repository)
    repository = git_make(git_repository_free, git_repository_init, folder.string().c_str(), 1U);
  if (!repository) {
    require_space(folder);
    fail(Exit::Environment, "file-unusable", fmt::format("Cannot make a repository in {}.", folder),
         "Pass --cache-dir with a folder that you can write.", git_message());
  }
  return repository;
}

std::optional<Finding> fetch_refs(git_repository* repository, const std::string& url,
                                  Strings refspecs, const Network& network) {
  git_fetch_options options;
  git_fetch_options_init(&options, GIT_FETCH_OPTIONS_VERSION);
  options.callbacks.transfer_progress = [](const git_indexer_progress*, void*) {
    return interrupted() ? -1 : 0;
  };
  CurlTransport transport{&network};
  if (is_http(url)) transport.attach(options.callbacks);
  std::vector<char*> pointers;
  for (auto& refspec : refspecs) pointers.push_back(refspec.data());
  const git_strarray list{pointers.data(), pointers.size()};
  const auto remote =
      git_make(git_remote_free, git_remote_create_anonymous, repository, url.c_str());
  if (remote && git_remote_fetch(remote.get(), &list, &options, nullptr) == 0) return std::nullopt;
  throw_if_interrupted();
  require_space(git_repository_path(repository));
  return transport.failure.value_or(
      Finding{"git-fetch-failed", Severity::Error, "git could not fetch from " + url + ".",
              "Use the repository's https address, or clone it yourself and pass the folder.",
              git_message()});
}

// What names the wanted commit in our copy, or "" if it is not there.
std::string cached_revision(git_repository* repository, const Origin& origin, bool branches_too) {
  Strings names{origin.commit};
  if (origin.commit.empty()) {
    names = {"refs/tags/" + origin.ref};
    if (Regex("^[0-9a-f]{7,40}$").found_in(origin.ref)) names.push_back(origin.ref);
    if (branches_too)
      names.push_back(origin.ref.empty() || origin.ref == "HEAD" ? "refs/default"
                                                                 : "refs/heads/" + origin.ref);
  }
  const auto found = std::ranges::find_if(
      names, [&](auto& name) { return find_commit(repository, name) != nullptr; });
  return found == names.end() ? "" : *found;
}

std::optional<Finding> fetch_from(git_repository* repository, const std::string& url,
                                  const Origin& origin, const Network& network) {
  log::info("Fetching " + url);
  auto failure = fetch_refs(
      repository, url,
      {"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/default"}, network);
  if (failure || !cached_revision(repository, origin, true).empty()) return failure;
  // A commit on no branch can still be had from a server that allows asking for it.
  const std::string wanted = origin.commit.empty() ? origin.ref : origin.commit;
  if (Regex("^[0-9a-f]{40}$").found_in(wanted))
    fetch_refs(repository, url, {wanted + ":refs/pins/" + wanted}, network);
  if (!cached_revision(repository, origin, true).empty()) return std::nullopt;
  return Finding{"ref-not-found", Severity::Error, fmt::format("{} has no {}.", url, wanted),
                 "Check the tag, branch or commit given in --ref, --patch-ref or the recipe."};
}

}  // namespace

Snapshot fetch_repository(const Origin& origin, const Cache& cache, const Network& network) {
  const Path folder =
      cache.entry("git", short_hash(is_http(origin.url) ? public_url(origin.url) : origin.url));
  const FolderLock lock(folder);
  const auto repository = open_cached_repository(folder);
  const auto read = [&](const std::string& revision) {
    return read_repository(folder, {origin.url, {}, origin.commit, revision});
  };
  if (const auto revision = cached_revision(repository.get(), origin, network.offline);
      !revision.empty())
    return read(revision);

  Strings addresses{origin.url};
  append(addresses, origin.mirrors);
  Findings failures;
  for (const auto& address : addresses) {
    const std::string url = resolve_location(rewritten_url(address), "");
    if (!is_remote(url) && is_repository(url)) return read_repository(url, origin);
    if (network.offline) continue;
    const auto failure = fetch_from(repository.get(), url, origin, network);
    write_state(folder / kListing, hashes_under(folder));
    if (!failure) return read(cached_revision(repository.get(), origin, true));
    log::info(failure->message);
    failures.push_back(*failure);
  }
  if (has_finding(failures, "ref-not-found")) throw Error(Exit::Source, failures);
  failures.insert(
      failures.begin(),
      {"network-fetch-failed", Severity::Error,
       fmt::format(fmt::runtime(network.offline
                                    ? "{} is not in the cache, and --offline forbids fetching it."
                                    : "{} could not be fetched."),
                   origin.url),
       "With no network, pass a local copy with --source and --patch-source, or use --bundle."});
  throw Error(Exit::Source, failures);
}

}  // namespace apexbuild
