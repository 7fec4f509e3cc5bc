#include "host/workers.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/arena.h"
#include "host/trace.h"

#define MAX_ARGUMENTS 32

static struct {
  pid_t pid;
  int socket;
  atomic_bool claimed;
} workers[MAX_WORKERS];
static int worker_count;

static void spawn(int worker, char **command) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
    trace_fatal("broken\tcreating a socket");
  char *environment[] = {NULL};
  pid_t parent = getpid();

  // Not fork, whose handlers would write to the heap, and the heap is shared.
  pid_t pid = vfork();
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (getppid() == parent && dup2(sockets[1], SOCKET_FD) >= 0)
      execve(command[0], command, environment);
    _exit(127);
  }
  if (pid < 0) trace_fatal("broken\tstarting QEMU");
  close(sockets[1]);
  workers[worker].pid = pid;
  workers[worker].socket = sockets[0];
}

// On the main thread, since a death signal comes when the thread that started the child ends.
__attribute__((constructor)) static void start_workers(void) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  char *command[MAX_ARGUMENTS + 1] = {0};
  for (int i = 0; i < MAX_ARGUMENTS; ++i) {
    char name[32];
    snprintf(name, sizeof name, "BRIDGE_ARGUMENT_%d", i);
    command[i] = getenv(name);
  }
  worker_count = atoi(getenv("BRIDGE_WORKERS"));
  if (worker_count > MAX_WORKERS) worker_count = MAX_WORKERS;
  for (int worker = 0; worker < worker_count; ++worker) {
    *arena_slot(worker) = (Slot){0};
    spawn(worker, command);
  }
}

static long cpu_microseconds(int who) {
  struct rusage usage;
  getrusage(who, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
         usage.ru_stime.tv_usec;
}

__attribute__((destructor)) static void stop_workers(void) {
  for (int worker = 0; worker < worker_count; ++worker) {
    // A closed socket tells the guest to exit, which lets QEMU finish any log.
    close(workers[worker].socket);
    waitpid(workers[worker].pid, NULL, 0);
  }
  trace("cpu\t%ld\t%ld", cpu_microseconds(RUSAGE_SELF), cpu_microseconds(RUSAGE_CHILDREN));
}

int worker_try_claim(void) {
  for (int worker = 0; worker < worker_count; ++worker)
    if (!atomic_exchange(&workers[worker].claimed, true)) return worker;
  return -1;
}

int worker_claim(void) {
  int worker;
  // There is a worker for each of the runtime's threads, so this seldom waits.
  while ((worker = worker_try_claim()) < 0) usleep(100);
  return worker;
}

void worker_release(int worker) { atomic_store(&workers[worker].claimed, false); }

void worker_start(int worker) {
  uint8_t number = worker;
  // If it has died, worker_wait will say so.
  TEMP_FAILURE_RETRY(send(workers[worker].socket, &number, 1, MSG_NOSIGNAL));
}

bool worker_wait(int worker, int *ending) {
  uint8_t number;
  if (TEMP_FAILURE_RETRY(read(workers[worker].socket, &number, 1)) == 1) return true;
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(workers[worker].pid, &status, 0));
  *ending = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  return false;
}

int worker_next_to_answer(void) {
  struct pollfd sockets[MAX_WORKERS];
  bool any_claimed = false;
  for (int worker = 0; worker < worker_count; ++worker) {
    bool claimed = atomic_load(&workers[worker].claimed);
    sockets[worker] = (struct pollfd){claimed ? workers[worker].socket : -1, POLLIN, 0};
    any_claimed |= claimed;
  }
  if (!any_claimed) return -1;
  TEMP_FAILURE_RETRY(poll(sockets, worker_count, -1));
  for (int worker = 0; worker < worker_count; ++worker)
    if (sockets[worker].revents) return worker;
  trace_fatal("broken\twaiting for QEMU");
}
