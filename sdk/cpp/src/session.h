#pragma once

#include "egret/serve.h"

namespace egret::detail {

// A Session answers a container's requests, with the component that the first of them chooses.
class Session {
 public:
  Session(int socket, const std::vector<Class>& classes) : channel_(socket), classes_(classes) {}
  ~Session() {
    if (component_) component_->drop_readers();
  }

  // Returns after the request to close, or once the container has gone.
  void run();

 private:
  void answer(const Request& request);
  void greet(const Request& hello, Answer& done);
  const Class& choose(std::string_view name) const;
  void send_effects();
  void send_error(const std::string& message, bool reject);

  Channel channel_;
  const std::vector<Class>& classes_;
  std::unique_ptr<Component> component_;
};

}  // namespace egret::detail
