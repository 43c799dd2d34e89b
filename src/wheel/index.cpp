#include "wheel/index.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "net/url.h"
#include "os/files.h"
#include "os/lock.h"
#include "wheel/name.h"

namespace apexbuild {

APEXBUILD_JSON(IndexEntry, path, sha256, provenance)

namespace {

constexpr int kCatalogueFormat = 1;

std::string html_page(const std::string& title, const std::string& body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"pypi:repository-version\" content=\"1.0\">\n<title>{0}</title>\n"
      "<style>body{{font-family:sans-serif;margin:2em}}table{{border-collapse:collapse}}"
      "td,th{{border-bottom:1px solid #ccc;padding:.5em "
      "1em;text-align:left}}code{{user-select:all}}</style>\n"
      "</head>\n<body>\n<h1>{0}</h1>\n{1}</body>\n</html>\n",
      xml_escape(title), body);
}

std::string html_link(const std::string& target, const std::string& text) {
  return fmt::format("<a href=\"{}\">{}</a>", xml_escape(target), xml_escape(text));
}

WheelName name_of(const IndexEntry& entry) {
  return parse_wheel_name(Path(entry.path).filename().string()).value();
}

std::string front_page(const std::vector<IndexEntry>& entries, const std::string& url) {
  std::map<std::string, std::vector<const IndexEntry*>> by_command;
  for (const auto& entry : entries) by_command[index_install_command(entry, url)].push_back(&entry);
  std::string rows;
  for (const auto& [command, group] : by_command) {
    Strings builds;
    for (const auto* entry : group)
      append_new(builds, split(name_of(*entry).python_tag, "-").at(0) + " " +
                             name_of(*entry).platforms.back());
    const Provenance& first = group[0]->provenance;
    rows += fmt::format(
        "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td><code>{}</code></td></tr>\n",
        html_link(first.variant() + "/", first.variant()), xml_escape(first.recipe),
        xml_escape(join(builds, ", ")), xml_escape(join(first.cuda_archs, " ")),
        xml_escape(command));
  }
  return html_page("Wheels",
                   "<p>Install torch first, and take the row that matches it.</p>\n<table>\n"
                   "<tr><th>torch and accelerator</th><th>Recipe</th><th>Python and "
                   "platform</th><th>GPUs</th><th>Command</th></tr>\n" +
                       rows + "</table>\n");
}

void write_pages(const Path& root, const std::vector<IndexEntry>& entries, const std::string& url) {
  std::map<Path, Strings> links;
  for (const auto& entry : entries) {
    const Path project = Path(entry.path).parent_path();
    const std::string file = Path(entry.path).filename().string();
    links[project].push_back(html_link(url_encode(file) + "#sha256=" + entry.sha256, file));
    append_new(links[project.parent_path()],
               html_link(project.filename().string() + "/", project.filename().string()));
  }
  for (const auto& [folder, anchors] : links)
    write_file(root / folder / "index.html",
               html_page(folder.generic_string(), join(anchors, "<br>\n") + "\n"));
  write_file(root / "index.html", front_page(entries, url));
  write_file(root / kCatalogue, dump({{"format", kCatalogueFormat}, {"wheels", entries}}));
}

std::vector<Path> wheels_under(const Path& folder) {
  std::vector<Path> wheels;
  walk(folder, [&](const Path& path, const fs::file_status&) {
    if (path.extension() == ".whl" && fs::is_regular_file(path)) wheels.push_back(path);
    return path != folder / "simple" && !path.filename().string().starts_with('.');
  });
  std::ranges::sort(wheels);
  return wheels;
}

}  // namespace

std::string index_install_command(const IndexEntry& entry, const std::string& url) {
  const WheelName name = name_of(entry);
  return shell_join({"pip", "install", "--no-deps", "--index-url",
                     url + entry.provenance.variant() + "/",
                     normalize_name(name.distribution, "-") + "==" + name.version});
}

std::vector<IndexEntry> write_index(const Path& folder, const std::string& url,
                                    Findings& findings) {
  const FolderLock lock(folder);
  const Path root = folder / "simple";
  if (!list_folder(root).empty() && !path_exists(root / kCatalogue)) {
    fail(Exit::Usage, "folder-not-ours",
         fmt::format("{} exists, and apexbuild did not write it.", root), "Move it away first.");
  }
  remove_abandoned(folder);
  const TempFolder fresh(folder);
  std::vector<IndexEntry> entries;
  for (const auto& wheel : wheels_under(folder)) {
    const auto name = parse_wheel_name(wheel.filename().string());
    const auto provenance = name ? provenance_of(wheel) : std::nullopt;
    if (!provenance) {
      findings.push_back(
          {"index-wheel-skipped", Severity::Warning,
           fmt::format("{} is left out: it does not say which torch it is for.", wheel),
           "Build it with apexbuild."});
      continue;
    }
    const std::string bytes = read_file(wheel);
    IndexEntry entry{fmt::format("{}/{}/{}", provenance->variant(),
                                 normalize_name(name->distribution, "-"), wheel.filename()),
                     sha256_hex(bytes), *provenance};
    if (const auto twin = std::ranges::find(entries, entry.path, &IndexEntry::path);
        twin == entries.end()) {
      // A copy, so that simple/ can be served or uploaded on its own.
      write_file(fresh.path() / "simple" / entry.path, bytes);
      entries.push_back(std::move(entry));
    } else if (twin->sha256 != entry.sha256) {
      findings.push_back(
          {"index-wheel-skipped", Severity::Warning,
           fmt::format("{} is left out: another wheel for this torch has its name.", wheel),
           "Keep builds with different options in separate folders, each with its own index."});
    }
  }
  if (entries.empty()) {
    fail(Exit::Usage, "no-wheels",
         fmt::format("There is no wheel from apexbuild under {}.", folder),
         "Give the folder that was --out.");
  }
  write_pages(fresh.path() / "simple", entries, url);
  if (path_exists(root)) move_path(root, fresh.path() / "old");
  move_path(fresh.path() / "simple", root);
  return entries;
}

std::vector<IndexEntry> parse_catalogue(const std::string& text, const std::string& origin) {
  try {
    auto entries =
        parse_versioned(text, kCatalogueFormat).at("wheels").get<std::vector<IndexEntry>>();
    for (const auto& entry : entries) {
      if (!is_safe_relative(entry.path) || !parse_wheel_name(Path(entry.path).filename().string()))
        throw std::runtime_error("It lists " + entry.path);
    }
    return entries;
  } catch (const std::exception& error) {
    fail(Exit::Source, "bad-index", origin + " is not an index that this apexbuild can read.",
         "Check the address, or write the index again with `apexbuild index`.", error.what());
  }
}

}  // namespace apexbuild
