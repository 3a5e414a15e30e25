// Reports events and attempts to memory_layer, also from a real-time loop. See docs/cpp.md.
//
//   Report      one event or command, of a fixed size                         real-time safe
//   Reporter    a bounded queue of reports, and the attempts under way        real-time safe
//   Sender      writes reports as JSON, and resends them until they are logged
//   Connection  runs a Sender over rclcpp, in a thread of its own
//
// Only Connection needs ROS. Define MEMORY_LAYER_NO_RCLCPP to leave it out.
#ifndef MEMORY_LAYER_REPORTER_HPP_
#define MEMORY_LAYER_REPORTER_HPP_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <locale>
#include <map>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#ifndef MEMORY_LAYER_NO_RCLCPP
#include <rclcpp/rclcpp.hpp>
#include <std_msgs/msg/string.hpp>
#include <thread>
#endif

namespace memory_layer {

enum class Type {
  start, success, fail, retry, rollback, abort, takeover, correction, release, interrupt, resume,
  change, alarm, notice, goal, observation, decision, action, reward,
};
enum class Source { planner, skill, perception, controller, operator_ };
enum class Scope { action, task, degraded, stop };

namespace detail {

inline constexpr const char* kTypes[] = {
    "start", "success", "fail", "retry", "rollback", "abort", "takeover", "correction", "release",
    "interrupt", "resume", "change", "alarm", "notice", "goal", "observation", "decision", "action",
    "reward"};
inline constexpr const char* kSources[] = {
    "planner", "skill", "perception", "controller", "operator"};
inline constexpr const char* kScopes[] = {"action", "task", "degraded", "stop"};

constexpr bool continues_character(char byte) noexcept { return (byte & 0xC0) == 0x80; }

// Up to N bytes. A longer text is cut between two characters, and ends in "...".
template <std::size_t N>
class Text {
 public:
  void assign(std::string_view text) noexcept {
    std::size_t kept = text.size();
    if (kept > N) {
      kept = N - 3;
      while (kept > N - 6 && continues_character(text[kept])) --kept;
    }
    std::copy_n(text.data(), kept, bytes_.data());
    size_ = kept;
    while (kept < text.size() && size_ < kept + 3) bytes_[size_++] = '.';
  }
  std::string_view view() const noexcept { return {bytes_.data(), size_}; }

 private:
  std::array<char, N> bytes_{};
  std::size_t size_ = 0;
};

// The length of the UTF-8 character that `text` begins with, or 0 if that is not valid.
inline std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = 2u + (lead >= 0xE0) + (lead >= 0xF0);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  if (!std::all_of(text.begin() + 1, text.begin() + length, continues_character)) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool is_overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool is_not_unicode = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  return is_overlong || is_not_unicode ? 0 : length;
}

// A JSON string. Each byte that is not valid UTF-8 becomes U+FFFD.
inline std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length == 0) {
      json += "\\ufffd";
    } else if (byte < 0x20 || byte == '"' || byte == '\\') {
      json += "\\u00";
      json += "0123456789abcdef"[byte >> 4];
      json += "0123456789abcdef"[byte & 15];
    } else {
      json += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return json + '"';
}

// The same in every locale. JSON has no NaN or infinity, so those become text.
inline std::string json_number(double number) {
  std::uint64_t bits;  // under -ffast-math, std::isnan is always false
  std::memcpy(&bits, &number, sizeof bits);
  if ((bits >> 52 & 0x7FF) == 0x7FF) {
    if (bits << 12) return "\"nan\"";
    return bits >> 63 ? "\"-inf\"" : "\"inf\"";
  }
  std::ostringstream json;
  json.imbue(std::locale::classic());
  json.precision(17);
  json << number;
  const bool looks_whole = json.str().find_first_of(".e") == std::string::npos;
  return json.str() + (looks_whole ? ".0" : "");
}

class JsonObject {
 public:
  void add(std::string_view key, const std::string& json) {
    members_ += (members_.empty() ? "" : ",") + json_string(key) + ":" + json;
  }
  void add_text(std::string_view key, std::string_view text) {
    if (!text.empty()) add(key, json_string(text));
  }
  std::string json() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

// What a JSON array or object holds, as JSON: its items, or its keys and values in turn.
inline std::vector<std::string_view> parts(std::string_view json) {
  std::vector<std::string_view> found;
  std::size_t begin = 0;
  const auto end_part = [&](std::size_t end) {
    while (json[begin] == ' ') ++begin;
    if (begin < end) found.push_back(json.substr(begin, end - begin));
    begin = end + 1;
  };
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char byte = json[at];
    if (in_string) {
      in_string = byte != '"';
      if (byte == '\\') ++at;
    } else if (byte == '"') {
      in_string = true;
    } else if (byte == '{' || byte == '[') {
      if (++depth == 1) begin = at + 1;
    } else if (byte == '}' || byte == ']') {
      if (--depth == 0) end_part(at);
    } else if (depth == 1 && (byte == ',' || byte == ':')) {
      end_part(at);
    }
  }
  return found;
}

// A member of a JSON object, as JSON. Empty if there is none.
inline std::string_view member(std::string_view json, std::string_view key) {
  const std::string wanted = json_string(key);
  const auto found = parts(json);
  for (std::size_t at = 0; at + 1 < found.size(); at += 2) {
    if (found[at] == wanted) return found[at + 1];
  }
  return {};
}

inline void append_utf8(std::string& text, unsigned long code) {
  const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>("\x00\xC0\xE0\xF0"[more] | static_cast<char>(code >> 6 * more));
  for (int left = more - 1; left >= 0; --left) {
    text += static_cast<char>(0x80 | ((code >> 6 * left) & 0x3F));
  }
}

// The text of a JSON string. Empty for any other value.
inline std::string text_of(std::string_view json) {
  std::string text;
  if (json.empty() || json[0] != '"') return text;
  const auto hex = [json](std::size_t at) {
    return std::strtoul(std::string(json.substr(at, 4)).c_str(), nullptr, 16);
  };
  for (std::size_t at = 1; at + 1 < json.size(); ++at) {
    if (json[at] != '\\') {
      text += json[at];
    } else if (json[++at] != 'u') {
      const auto control = std::string_view("bfnrt").find(json[at]);
      text += control == std::string_view::npos ? json[at] : "\b\f\n\r\t"[control];
    } else {
      unsigned long code = hex(at + 1);
      at += 4;
      if (code >= 0xD800 && code < 0xDC00 && at + 7 < json.size()) {  // the first of a pair
        code = 0x10000 + ((code & 0x3FF) << 10) + (hex(at + 3) & 0x3FF);
        at += 6;
      }
      append_utf8(text, code);
    }
  }
  return text;
}

}  // namespace detail

// An attempt that Reporter::attempt has found. False if there was none.
class Attempt {
 public:
  explicit operator bool() const noexcept { return number_ != 0; }
  bool operator==(Attempt other) const noexcept { return number_ == other.number_; }
  bool operator!=(Attempt other) const noexcept { return number_ != other.number_; }

 private:
  friend class Reporter;
  friend class Sender;
  std::uint32_t number_ = 0;
};

// An event or a command. It copies each text that it is given.
class Report {
 public:
  static constexpr std::size_t kMaxValues = 12;

  // `name` follows the source, as in "controller/balance".
  static Report event(Type type, Source source, std::string_view name = {}) noexcept {
    Report report(Op::emit, name);
    report.type_ = type;
    report.source_ = source;
    return report;
  }
  // The outcome of an attempt that a task table has begun.
  static Report result(Attempt attempt, bool ok) noexcept {
    Report report = result(ok);
    report.attempt_ = attempt;
    report.names_attempt_ = true;
    return report;
  }
  // These four are for a task that your own code leads: `mode: follow`.
  static Report start(std::string_view task) noexcept { return Report(Op::start, task); }
  static Report enter(std::string_view phase) noexcept { return Report(Op::enter, phase); }
  static Report result(bool ok) noexcept { return Report(Op::result, {}, ok); }
  static Report finish(bool ok) noexcept { return Report(Op::finish, {}, ok); }

  Report& task_id(std::string_view id) noexcept { task_id_.assign(id); return *this; }
  Report& code(std::string_view text) noexcept { code_.assign(text); return *this; }
  Report& message(std::string_view text) noexcept { message_.assign(text); return *this; }
  Report& scope(Scope scope) noexcept { scope_ = scope; return *this; }
  // When an event happened, in seconds of ROS time.
  Report& stamp(double seconds) noexcept { stamp_ = seconds; return *this; }

  // A number, a bool or a text. Those past kMaxValues are counted in "values_dropped".
  template <typename T>
  Report& value(std::string_view key, const T& given) noexcept {
    if (value_count_++ >= kMaxValues) return *this;
    Value& value = values_[value_count_ - 1];
    value.key.assign(key);
    if constexpr (std::is_same_v<T, bool>) {
      value.kind = Value::Kind::boolean;
      value.whole = given;
    } else if constexpr (std::is_integral_v<T>) {
      value.kind = std::is_signed_v<T> ? Value::Kind::integer : Value::Kind::natural;
      value.whole = static_cast<std::uint64_t>(given);
    } else if constexpr (std::is_floating_point_v<T>) {
      value.kind = Value::Kind::real;
      value.real = static_cast<double>(given);
    } else {
      value.text.assign(given);
    }
    return *this;
  }

 private:
  friend class Reporter;
  friend class Sender;
  enum class Op { emit, start, enter, result, finish };

  struct Value {
    enum class Kind { text, boolean, integer, natural, real } kind = Kind::text;
    detail::Text<48> key;
    detail::Text<120> text;
    std::uint64_t whole = 0;
    double real = 0;

    std::string json() const {
      switch (kind) {
        case Kind::boolean: return whole ? "true" : "false";
        case Kind::integer: return std::to_string(static_cast<std::int64_t>(whole));
        case Kind::natural: return std::to_string(whole);
        case Kind::real: return detail::json_number(real);
        default: return detail::json_string(text.view());
      }
    }
  };

  explicit Report(Op op = Op::emit, std::string_view name = {}, bool ok = true) noexcept
      : op_(op), ok_(ok) {
    name_.assign(name);
  }

  // Whether a task or a case may depend on it.
  bool is_important() const noexcept {
    const bool is_trouble = type_ == Type::fail || type_ == Type::abort || type_ == Type::takeover;
    return op_ != Op::emit || is_trouble || scope_ == Scope::degraded || scope_ == Scope::stop;
  }

  detail::JsonObject values() const {
    detail::JsonObject object;
    for (std::size_t at = 0; at < std::min(value_count_, kMaxValues); ++at) {
      object.add(values_[at].key.view(), values_[at].json());
    }
    if (value_count_ > kMaxValues) {
      object.add("values_dropped", std::to_string(value_count_ - kMaxValues));
    }
    return object;
  }

  std::string source() const {
    std::string whole = detail::kSources[static_cast<int>(source_)];
    if (!name_.view().empty()) whole.append("/").append(name_.view());
    std::replace(whole.begin(), whole.end(), '\n', ' ');  // the log refuses a source of two lines
    detail::Text<200> cut;
    cut.assign(whole);
    return std::string(cut.view());
  }

  std::string json(const std::string& id, const std::string& attempt) const {
    detail::JsonObject object, data = values();
    object.add_text("id", id);
    object.add_text("task_id", task_id_.view());
    switch (op_) {
      case Op::emit:
        object.add_text("type", detail::kTypes[static_cast<int>(type_)]);
        object.add_text("source", source());
        object.add_text("scope", detail::kScopes[static_cast<int>(scope_)]);
        object.add_text("code", code_.view());
        if (const auto stamp = detail::json_number(stamp_); stamp[0] != '"') {
          if (stamp_ > 0 && stamp_ < 9e9) object.add("stamp", stamp);
        }
        data.add_text("message", message_.view());
        object.add("data", data.json());
        break;
      case Op::start:
        object.add_text("op", "start");
        object.add_text("mode", "follow");
        object.add_text("task", name_.view());
        object.add("slots", data.json());
        break;
      case Op::enter:
        object.add_text("op", "enter");
        object.add_text("phase", name_.view());
        object.add("inputs", data.json());
        break;
      case Op::result:
        object.add_text("attempt", attempt);
        object.add_text("message", message_.view());
        object.add("outputs", data.json());
        [[fallthrough]];
      case Op::finish:
        object.add_text("op", op_ == Op::result ? "result" : "finish");
        object.add("ok", ok_ ? "true" : "false");
        object.add_text("code", code_.view());
    }
    return object.json();
  }

  Op op_;
  bool ok_;
  bool names_attempt_ = false;
  Attempt attempt_;
  Type type_ = Type::notice;
  Source source_ = Source::controller;
  Scope scope_ = Scope::action;
  double stamp_ = 0;
  detail::Text<200> name_, code_, task_id_;
  detail::Text<1000> message_;
  std::array<Value, kMaxValues> values_;
  std::size_t value_count_ = 0;
};

// Only its constructor and destructor allocate. Any threads may call the rest: none of it
// allocates, locks, waits for another thread or makes a system call.
class Reporter {
 public:
  explicit Reporter(std::size_t capacity = 256) : slots_(std::max<std::size_t>(capacity, 4)) {}

  // False if the queue is full: the report is then dropped, counted, and an alarm says so.
  // The last quarter of the queue is kept for failures and commands, so chatter can't hide them.
  bool send(const Report& report) noexcept {
    const std::size_t size = slots_.size(), room = report.is_important() ? size : size - size / 4;
    std::uint64_t place = written_.load();
    while (place < read_.load() + room) {
      if (written_.compare_exchange_weak(place, place + 1)) {
        Slot& slot = slots_[place % size];
        slot.report = report;
        slot.turn.store(place + 1);
        return true;
      }
    }
    ++dropped_;
    return false;
  }

  // The attempt that is under way in this phase. It changes at a retry, a timeout or a takeover.
  Attempt attempt(std::string_view phase) const noexcept {
    Attempt found;
    const std::uint64_t wanted = key(phase);
    for (const auto& entry : attempts_) {
      const std::uint64_t both = entry.load();
      if ((both & ~kNumberBits) != wanted) continue;
      found.number_ = static_cast<std::uint32_t>(both & kNumberBits);
      break;
    }
    return found;
  }

  std::uint64_t dropped() const noexcept { return dropped_.load(); }

 private:
  friend class Sender;
  static_assert(std::atomic<std::uint64_t>::is_always_lock_free);
  static constexpr std::uint64_t kNumberBits = (1u << 24) - 1;

  struct Slot {
    std::atomic<std::uint64_t> turn{0};  // one more than the place of the report that it holds
    Report report;
  };

  // A hash of the phase (FNV-1a). With an attempt's number, it fits in one atomic word.
  static std::uint64_t key(std::string_view phase) noexcept {
    std::uint64_t hash = 14695981039346656037u;
    for (const char byte : phase) hash = (hash ^ static_cast<unsigned char>(byte)) * 1099511628211u;
    return hash << 24;
  }

  // These three are for one thread.
  const Report* front() const noexcept {
    const std::uint64_t place = read_.load();
    const Slot& slot = slots_[place % slots_.size()];
    return slot.turn.load() == place + 1 ? &slot.report : nullptr;
  }
  void pop() noexcept { ++read_; }
  std::uint64_t waiting() const noexcept { return written_.load() - read_.load(); }

  std::vector<Slot> slots_;
  std::atomic<std::uint64_t> written_{0}, read_{0}, dropped_{0};
  std::array<std::atomic<std::uint64_t>, 64> attempts_{};  // as many as there can be tasks
  // The Sender's. They are here so that a later one goes on from them.
  std::uint64_t drops_warned_ = 0, drops_logged_ = 0;
  std::uint32_t last_number_ = 0;
};

// The protocol, for one thread that is not real-time. A Reporter has one Sender at a time.
// Reports keep their order: a command, or a run of events, waits until all before it are logged.
class Sender {
 public:
  using Clock = std::chrono::steady_clock;
  using Publish = std::function<void(const std::string& json)>;
  struct Outputs {
    Publish emit, command;  // to memory/emit and memory/command
    std::function<void(const std::string& text)> warn;
  };

  Sender(Reporter& reporter, Outputs outputs) : reporter_(reporter), outputs_(std::move(outputs)) {
    std::random_device random;
    for (int part = 0; part < 3; ++part) id_prefix_ += std::to_string(random()) + "-";
  }

  // Call it every few milliseconds.
  void poll(Clock::time_point now) {
    warn_of_drops(now);
    if (unconfirmed_.empty()) {
      take(now);
      resend_at_ = taken_at_ = now;
      is_overdue_ = false;
    }
    if (now < resend_at_) return;
    resend_at_ = now + std::chrono::milliseconds(200);
    const Publish& publish = is_command_ ? outputs_.command : outputs_.emit;
    for (const auto& each : unconfirmed_) publish(each.second);
    if (now - taken_at_ >= std::chrono::seconds(10) && !std::exchange(is_overdue_, true)) {
      outputs_.warn("memory_layer has not answered for 10 s: reports wait until it does");
    }
  }

  // Each message on memory/events.
  void hear_event(std::string_view json) {
    if (!is_command_ && !unconfirmed_.empty()) confirm(detail::member(json, "id"));
  }

  // Each message on memory/reply.
  void hear_reply(std::string_view json) {
    const auto error = detail::member(json, "error");
    if (!is_command_ || detail::member(error, "retryable") == "true") return;
    if (!confirm(detail::member(json, "id")) || detail::member(json, "ok") == "true") return;
    refusal_ = "a command was refused: " + detail::text_of(detail::member(error, "message"));
    outputs_.warn(refusal_);
  }

  // Each message on memory/task.
  void hear_tasks(std::string_view json) {
    std::vector<std::uint64_t> entries;
    std::map<std::string, std::uint32_t> numbers;
    for (const auto task : detail::parts(detail::member(json, "tasks"))) {
      const std::string id = detail::text_of(detail::member(task, "attempt"));
      if (id.empty()) continue;
      const auto known = under_way_.find(id);
      numbers[id] = known == under_way_.end() ? next_number() : known->second;
      const std::string phase = detail::text_of(detail::member(task, "phase"));
      entries.push_back(Reporter::key(phase) | numbers[id]);
    }
    for (const auto& each : under_way_) {
      if (!numbers.count(each.first)) ended_[ended_count_++ % ended_.size()] = each;
    }
    under_way_ = std::move(numbers);
    share(entries);
  }

  // How many reports, and alarms about them, are not yet known to be logged.
  std::uint64_t unlogged() const {
    const bool owes_drops = reporter_.dropped() > reporter_.drops_logged_;
    return reporter_.waiting() + unconfirmed_.size() + owes_drops + !refusal_.empty();
  }

 private:
  static std::string about_drops(std::uint64_t count) {
    return std::to_string(count) + " reports from C++ were dropped: their queue was full";
  }

  void warn_of_drops(Clock::time_point now) {
    if (reporter_.dropped() == reporter_.drops_warned_ || now < warn_of_drops_at_) return;
    const std::uint64_t before = std::exchange(reporter_.drops_warned_, reporter_.dropped());
    outputs_.warn(about_drops(reporter_.drops_warned_ - before));
    warn_of_drops_at_ = now + std::chrono::seconds(1);
  }

  void take(Clock::time_point now) {
    is_command_ = false;
    if (!refusal_.empty()) add(alarm("command_refused").message(std::exchange(refusal_, {})));
    if (reporter_.dropped() > reporter_.drops_logged_ && now >= log_drops_at_) {
      const std::uint64_t before = std::exchange(reporter_.drops_logged_, reporter_.dropped());
      const std::uint64_t count = reporter_.drops_logged_ - before;
      add(alarm("events_dropped").message(about_drops(count)).value("count", count));
      log_drops_at_ = now + std::chrono::seconds(1);
    }
    while (const Report* report = reporter_.front()) {
      const bool is_command = report->op_ != Report::Op::emit;
      if (is_command_ || unconfirmed_.size() >= (is_command ? 1u : 100u)) break;
      is_command_ = is_command;
      add(*report);
      reporter_.pop();
    }
  }

  static Report alarm(std::string_view code) {
    return Report::event(Type::alarm, Source::controller, "reporter").code(code);
  }

  void add(const Report& report) {
    const std::string id = id_prefix_ + std::to_string(++sent_);
    const std::string attempt = report.names_attempt_ ? id_of(report.attempt_) : "";
    unconfirmed_.emplace_back(detail::json_string(id), report.json(id, attempt));
  }

  bool confirm(std::string_view id) {
    const auto found = std::find_if(unconfirmed_.begin(), unconfirmed_.end(),
                                    [id](const auto& each) { return each.first == id; });
    if (found == unconfirmed_.end()) return false;
    unconfirmed_.erase(found);
    return true;
  }

  std::uint32_t next_number() {
    std::uint32_t& last = reporter_.last_number_;
    return last = static_cast<std::uint32_t>(last % Reporter::kNumberBits + 1);
  }

  // The task machine refuses and logs a result for "unknown", as for any stale attempt.
  std::string id_of(Attempt attempt) const {
    for (const auto& each : under_way_) {
      if (each.second == attempt.number_) return each.first;
    }
    for (const auto& each : ended_) {
      if (attempt && each.second == attempt.number_) return each.first;
    }
    return "unknown";
  }

  // An entry keeps its place while it lasts, so that a reader never misses it.
  void share(const std::vector<std::uint64_t>& entries) {
    auto& shared = reporter_.attempts_;
    for (auto& place : shared) {
      if (!std::count(entries.begin(), entries.end(), place.load())) place.store(0);
    }
    for (const std::uint64_t entry : entries) {
      if (std::count(shared.begin(), shared.end(), entry)) continue;
      const auto free = std::find(shared.begin(), shared.end(), std::uint64_t{0});
      if (free != shared.end()) free->store(entry);
    }
  }

  Reporter& reporter_;
  Outputs outputs_;
  std::string id_prefix_ = "cpp-", refusal_;
  std::vector<std::pair<std::string, std::string>> unconfirmed_;  // each id as JSON, and its report
  bool is_command_ = false, is_overdue_ = false;
  Clock::time_point taken_at_, resend_at_, warn_of_drops_at_, log_drops_at_;
  std::uint64_t sent_ = 0;
  std::map<std::string, std::uint32_t> under_way_;  // each attempt's id, and its number here
  std::array<std::pair<std::string, std::uint32_t>, 256> ended_{};
  std::size_t ended_count_ = 0;
};

#ifndef MEMORY_LAYER_NO_RCLCPP
// Create it after rclcpp::init and outside the real-time loop, as in on_configure. It has a hidden
// node and a thread of its own. `name_space` is that of the memory nodes.
class Connection {
 public:
  explicit Connection(Reporter& reporter, const std::string& name_space = "/")
      : node_(std::make_shared<rclcpp::Node>(
            "_memory_reporter_" + std::to_string(std::random_device()()), name_space,
            rclcpp::NodeOptions()
                .use_global_arguments(false)
                .start_parameter_services(false)
                .start_parameter_event_publisher(false))),
        sender_(reporter, {publisher("memory/emit"), publisher("memory/command"),
                           [this](const std::string& text) { warn(text); }}) {
    subscribe("memory/events", rclcpp::QoS(1000), &Sender::hear_event);
    subscribe("memory/reply", rclcpp::QoS(1000), &Sender::hear_reply);
    subscribe("memory/task", rclcpp::QoS(1).transient_local(), &Sender::hear_tasks);
    executor_.add_node(node_);
    thread_ = std::thread([this] { run(); });
  }

  // Waits up to 5 s for the last reports to be logged, unless ROS has been shut down.
  ~Connection() {
    is_closing_ = true;
    thread_.join();
  }

 private:
  using String = std_msgs::msg::String;

  Sender::Publish publisher(const std::string& topic) {
    return [made = node_->create_publisher<String>(topic, 1000)](const std::string& json) {
      String message;
      message.data = json;
      made->publish(message);
    };
  }

  void subscribe(const std::string& topic, const rclcpp::QoS& qos,
                 void (Sender::*hear)(std::string_view)) {
    subscriptions_.push_back(node_->create_subscription<String>(
        topic, qos, [this, hear](const String& message) { (sender_.*hear)(message.data); }));
  }

  void warn(const std::string& text) { RCLCPP_WARN(node_->get_logger(), "%s", text.c_str()); }

  void turn() {
    sender_.poll(Sender::Clock::now());
    executor_.spin_once(std::chrono::milliseconds(10));
  }

  void run() {
    try {
      while (rclcpp::ok() && !is_closing_) turn();
      const auto deadline = Sender::Clock::now() + std::chrono::seconds(5);
      while (rclcpp::ok() && sender_.unlogged() && Sender::Clock::now() < deadline) turn();
    } catch (const std::exception& error) {  // it must not end the controller's process
      if (rclcpp::ok()) warn(std::string("reporting has stopped: ") + error.what());
    }
    while (!is_closing_) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (const auto count = sender_.unlogged()) {
      warn(std::to_string(count) + " reports may not have been logged");
    }
  }

  rclcpp::Node::SharedPtr node_;
  Sender sender_;
  std::vector<rclcpp::Subscription<String>::SharedPtr> subscriptions_;
  rclcpp::executors::SingleThreadedExecutor executor_;
  std::atomic<bool> is_closing_{false};
  std::thread thread_;
};
#endif  // MEMORY_LAYER_NO_RCLCPP

}  // namespace memory_layer

#endif  // MEMORY_LAYER_REPORTER_HPP_
