#include "session.h"

#include "egret/bolt.h"
#include "text.h"

namespace egret::detail {
namespace {

constexpr int protocol_version = 1;

}  // namespace

void Session::run() {
  try {
    for (bool closed = false; !closed;) {
      Request request = channel_.receive();
      answer(request);
      closed = request.op() == "close";
    }
  } catch (const Disconnected&) {
    // It has nothing more to ask, and cannot be told anything.
  }
}

void Session::answer(const Request& request) {
  try {
    Answer done("done");
    if (component_) {
      component_->outbox_.reset();
      component_->respond(request, done);
    } else if (request.op() != "close") {
      greet(request, done);
    }
    send_effects();
    channel_.send(done);
  } catch (const Disconnected&) {
    throw;
  } catch (const Reject& error) {
    send_error(error.what(), true);
  } catch (const std::exception& error) {
    send_error(error.what(), false);
  } catch (...) {
    send_error("something was thrown that is no std::exception", false);
  }
}

void Session::greet(const Request& hello, Answer& done) {
  if (int version = hello.get<int>("version"); hello.op() != "hello" || version != protocol_version) {
    throw std::invalid_argument("the container speaks version " + std::to_string(version) +
                                " of the protocol, and this program version " + std::to_string(protocol_version) +
                                "; build it with the library that comes with your egret");
  }
  Parameters parameters(hello.get<std::map<std::string, Value>>("parameters"));
  auto component = choose(hello.get<std::string_view>("class")).make(parameters);
  parameters.refuse_unknown();
  component->introduce(done.set("version", protocol_version));
  component->outbox_.channel = &channel_;
  component_ = std::move(component);
}

const Class& Session::choose(std::string_view name) const {
  std::vector<std::string> names;
  for (const Class& offered : classes_) {
    if (offered.name == name || (name.empty() && classes_.size() == 1)) return offered;
    names.push_back(offered.name);
  }
  throw std::invalid_argument("the program has no class " + quote(name) + "; it has " + join(names));
}

void Session::send_effects() {
  if (!component_) return;
  component_->outbox_.send();
  for (auto [tuple, failed] : std::exchange(component_->settled_, {})) {
    channel_.send(Answer("settle").set("id", tuple.id).set("failed", failed));
  }
}

void Session::send_error(const std::string& message, bool reject) {
  send_effects();
  int32_t at = component_ ? component_->outbox_.cause : 0;
  channel_.send(Answer("error").set("message", message).set("at", at).set("reject", reject));
}

}  // namespace egret::detail
