// Runs the scenario that is named. The test carries its messages, as lines, to the real log writer.
#include <iostream>
#include <limits>
#include <memory_layer/reporter.hpp>

using namespace memory_layer;

namespace {

Sender::Publish printer(const char* topic) {
  return [topic](const std::string& text) { std::cout << topic << " " << text << "\n"; };
}

Reporter reporter(16);
Sender sender(reporter, {printer("emit"), printer("command"), printer("warn")});

void turn() {
  static Sender::Clock::time_point now;
  sender.poll(now += std::chrono::milliseconds(250));
  std::cout << "end" << std::endl;
  std::string topic, json;
  while (std::cin >> topic && topic != "end" && std::getline(std::cin >> std::ws, json)) {
    if (topic == "events") sender.hear_event(json);
    if (topic == "reply") sender.hear_reply(json);
    if (topic == "task") sender.hear_tasks(json);
  }
  if (!std::cin) std::exit(1);
}

void flush() {
  while (sender.unlogged()) turn();
}

Report notice() { return Report::event(Type::notice, Source::controller); }

void texts(const std::vector<std::string>& all_in_hex) {
  for (const auto& hex : all_in_hex) {
    std::string text;
    for (std::size_t at = 0; at < hex.size(); at += 2) {
      text += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
    }
    auto report = Report::event(Type::notice, Source::operator_, text);
    reporter.send(report.code(text).task_id(text).message(text).value("text", text).value(text, 1));
    flush();
  }
}

struct German : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

void numbers() {
  using Double = std::numeric_limits<double>;
  std::locale::global(std::locale(std::locale::classic(), new German));
  auto report = notice().stamp(1234567.25).value("real", 1234.1).value("whole", 2.0f);
  report.value("tiny", Double::denorm_min()).value("nan", Double::quiet_NaN());
  report.value("inf", Double::infinity()).value("-inf", -Double::infinity()).value("on", true);
  reporter.send(report.value("min", INT64_MIN).value("max", UINT64_MAX).value("text", "true"));
  for (const double stamp : {Double::quiet_NaN(), -1.0, 1e18}) reporter.send(notice().stamp(stamp));
  report = notice();
  for (int at = 0; at < 15; ++at) report.value(std::to_string(at), at);
  reporter.send(report);
}

void enums() {
  for (int at = 0; at <= static_cast<int>(Type::reward); ++at) {
    reporter.send(Report::event(Type(at), Source(at % 5)).scope(Scope(at % 4)));
    flush();
  }
}

void follow() {
  reporter.send(Report::start("deliver").task_id("d1").value("box", 7));
  reporter.send(Report::enter("grasp").value("force", 1.5));
  reporter.send(notice().code("touched"));
  reporter.send(Report::result(false).code("slip").message("it fell"));
  reporter.send(Report::enter("grasp"));
  reporter.send(Report::result(true).value("width", 0.25));
  reporter.send(Report::finish(true));
  reporter.send(Report::enter("late").task_id("d1"));
}

Attempt await(std::string_view phase, Attempt other_than = {}) {
  while (!reporter.attempt(phase) || reporter.attempt(phase) == other_than) turn();
  return reporter.attempt(phase);
}

void table() {
  const Attempt first = await("reach");
  if (reporter.attempt("grasp")) std::exit(1);
  reporter.send(Report::result(first, false).code("slip"));
  const Attempt second = await("reach", first);
  reporter.send(Report::result(first, true));
  reporter.send(Report::result(Attempt(), true));
  reporter.send(Report::result(second, true));
  reporter.send(Report::result(await("grasp"), true));
  flush();
  if (reporter.attempt("grasp")) std::exit(1);
}

void flood() {
  for (int at = 0; at < 100; ++at) reporter.send(notice().value("at", at));
  for (int at = 0; at < 5; ++at) reporter.send(Report::event(Type::fail, Source::skill));
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, std::function<void()>> scenarios = {
      {"texts", [&] { texts({words + 2, words + count}); }},
      {"numbers", numbers}, {"enums", enums}, {"follow", follow}, {"table", table}, {"flood", flood},
  };
  scenarios.at(words[1])();
  flush();
}
