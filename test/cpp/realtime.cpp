// Every call that a real-time loop may make. The test reads which symbols they need.
#include <memory_layer/reporter.hpp>

using namespace memory_layer;

bool update(Reporter& reporter, Attempt earlier, const char* text, double real, int whole) {
  const Attempt attempt = reporter.attempt(text);
  const Report reports[] = {
      Report::event(Type::fail, Source::controller, text).scope(Scope::stop).stamp(real),
      Report::start(text).task_id(text).value(text, text).value(text, real),
      Report::enter(text).value(text, whole).value(text, true).value(text, 1u),
      Report::result(attempt, false).code(text).message(text),
      Report::result(true),
      Report::finish(true),
  };
  for (const Report& report : reports) reporter.send(report);
  return attempt && attempt != earlier && attempt == earlier && reporter.dropped();
}
