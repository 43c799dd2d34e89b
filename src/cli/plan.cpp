#include "base/json.h"
#include "base/text.h"
#include "cli/output.h"
#include "pipeline/builder.h"

namespace apexbuild {
namespace {

Json plan_as_json(const Builder& builder) {
  Json modules = Json::array();
  for (const auto& module : builder.plan().modules) {
    Json compiles = Json::array();
    for (const auto& compile : module.compiles)
      compiles.push_back({{"source", compile.source}, {"command", compile.command}});
    modules.push_back({{"name", module.name},
                       {"file", module.file},
                       {"compiles", compiles},
                       {"link", module.link}});
  }
  Json corrections = Json::array();
  for (const auto& each : builder.plan().corrections)
    corrections.push_back({{"name", each.name}, {"reason", each.reason}});
  Json steps = Json::array();
  for (const auto& step : builder.graph().steps) {
    steps.push_back(
        {{"label", step.label},
         {"lean", !step.lean_command.empty()},
         {"command", step.lean_command.empty() ? step.full_command : step.lean_command}});
  }
  return {{"modules", modules},
          {"corrections", corrections},
          {"steps", steps},
          {"recorded", builder.plan().recorded},
          {"jobs", builder.jobs()}};
}

std::string plan_as_text(const Builder& builder, bool verbose) {
  std::vector<Strings> modules;
  for (const auto& module : builder.plan().modules) {
    modules.push_back({module.name, module.compiles.size() == 1
                                        ? module.compiles[0].source
                                        : fmt::format("{} files", module.compiles.size())});
  }
  std::vector<Strings> corrections;
  for (const auto& each : builder.plan().corrections)
    corrections.push_back({each.name, each.reason});
  std::string text = paint(Colour::Bold, "Modules\n") + format_table(modules) +
                     paint(Colour::Bold, "Corrections\n") + format_table(corrections);
  if (!verbose) return text;
  text += paint(Colour::Bold, "Commands\n");
  for (const auto& step : builder.graph().steps)
    text +=
        "  " + shell_join(step.lean_command.empty() ? step.full_command : step.lean_command) + "\n";
  return text;
}

}  // namespace

void run_plan(const Invocation& invocation, Report& report) {
  Session session(invocation.options, report.findings);
  session.choose_recipe();
  Provisioner provisioner{session.cache, session.network, session.options};
  Job job = prepare_job(session, provisioner, survey_python(session, provisioner));
  const Inputs inputs = inputs_of(job);
  Strings reasons;
  const bool cached =
      WheelCache(session.cache, inputs, job.workspace.root).find(reasons).has_value();
  const Builder builder(job, !session.options.no_lean);
  Strings to_run;
  for (const Step* step : cached ? std::vector<const Step*>{} : builder.steps_to_run())
    to_run.push_back(step->label);

  report.fields = plan_as_json(builder);
  report.fields.update({{"inputs", inputs},
                        {"cached", cached},
                        {"reasons", reasons},
                        {"to_run", to_run},
                        {"left_out", job.left_out}});
  report.text = plan_as_text(builder, invocation.verbose);
  for (const auto& [name, reason] : job.left_out)
    report.text += fmt::format("Left out: {}, because {}\n", name, reason);
  report.text +=
      cached ? "Nothing has changed: the wheel is in the cache.\n"
             : fmt::format("It will be built because {}.\n{} of {} steps will run, {} at a time.\n",
                           join(reasons, "; "), to_run.size(), builder.graph().steps.size(),
                           builder.jobs());
}

}  // namespace apexbuild
