#include "egret/serve.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#if __has_include(<execinfo.h>) && (defined(__GLIBC__) || defined(__APPLE__))
#include <execinfo.h>
#define EGRET_HAS_BACKTRACE
#endif

#include "session.h"

namespace egret {
namespace {

constexpr int container_socket = 3;

#ifdef EGRET_HAS_BACKTRACE
void print_stack_and_die(int signal) {
  void* frames[32];
  backtrace_symbols_fd(frames, backtrace(frames, std::size(frames)), STDERR_FILENO);
  std::raise(signal);
}

// Makes the stack the last output of a process that hangs or crashes, unless the program or a sanitizer sees to that.
void print_stack_on_death() {
  void* frame = nullptr;
  backtrace(&frame, 1);  // the first call loads a library, which a signal handler must not
  for (int signal : {SIGQUIT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action = {};
    if (sigaction(signal, nullptr, &action) != 0 || (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)) {
      continue;
    }
    action.sa_handler = print_stack_and_die;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    sigaction(signal, &action, nullptr);
  }
}
#else
void print_stack_on_death() {}
#endif

}  // namespace

int serve(const std::vector<Class>& classes) {
  if (std::getenv("EGRET_PROCESS") == nullptr || fcntl(container_socket, F_SETFD, FD_CLOEXEC) != 0) {
    log("This program holds components of a topology, and Egret starts it. Name it in a topology file, and pass that "
        "to `egret submit`.");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // or a crash would take the last lines with it
  print_stack_on_death();
  try {
    detail::Session(container_socket, classes).run();
    return 0;
  } catch (const std::exception& error) {
    log("cannot go on talking to the container: ", error.what());
    return 1;
  }
}

}  // namespace egret
