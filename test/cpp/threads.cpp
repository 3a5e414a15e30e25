// Several loops send into a small queue while a Sender empties it. Prints all that it publishes.
#include <iostream>
#include <memory_layer/reporter.hpp>
#include <thread>

using namespace memory_layer;

int main() {
  Reporter reporter(16);
  std::vector<std::string> published;
  const auto keep = [&](const std::string& json) { published.push_back(json); };
  Sender sender(reporter, {keep, keep, [](const std::string&) {}});
  sender.hear_tasks(R"({"tasks": [{"phase": "hold", "attempt": "a:1"}]})");
  const Attempt held = reporter.attempt("hold");

  std::atomic<int> running{3}, refused{0}, missed{0};
  std::vector<std::thread> loops;
  for (int loop = 0; loop < 3; ++loop) {
    loops.emplace_back([&, loop] {
      for (int step = 0; step < 300; ++step) {
        const auto report =
            Report::event(Type::notice, Source::skill).value("loop", loop).value("step", step);
        for (; !reporter.send(report); ++refused) std::this_thread::yield();
        missed += !held || reporter.attempt("hold") != held;
      }
      --running;
    });
  }
  auto now = Sender::Clock::now();
  for (int turn = 0; running || sender.unlogged(); ++turn) {
    sender.poll(now += std::chrono::seconds(1));
    for (const auto& json : std::exchange(published, {})) {
      std::cout << json << "\n";
      sender.hear_event(json);
    }
    sender.hear_tasks(R"({"tasks": [{"phase": "move", "attempt": "b:)" + std::to_string(turn) +
                      R"("}, {"phase": "hold", "attempt": "a:1"}]})");
    std::this_thread::yield();
  }
  for (auto& loop : loops) loop.join();
  std::cout << refused << " " << missed << "\n";
}
