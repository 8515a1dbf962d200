#include "shmem/lifecycle/startup.h"

#include <cstdio>

#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/launch/foreign_mpi.h"
#include "common/launch/process_group.h"
#include "common/output/message.h"
#include "common/output/output.h"
#include "common/settings/settings_values.h"
#include "common/system/clock.h"
#include "common/system/process_limits.h"
#include "common/system/resources.h"
#include "common/threads/biased_lock.h"
#include "common/threads/stack_room.h"
#include "config.h"
#include "shmem/call/call.h"
#include "shmem/lifecycle/early_end.h"
#include "shmem/lifecycle/exit_handlers.h"
#include "shmem/lifecycle/last_thread.h"
#include "shmem/lifecycle/runtime.h"
#include "shmem/observe/own_profile.h"
#include "shmem/observe/profile.h"
#include "shmem/observe/profile_report.h"
#include "shmem/observe/source_line.h"
#include "shmem/observe/trace.h"
#include "shmem/watch/fatal_signals.h"
#include "shmem/watch/thread_census.h"
#include "spml/signals.h"

namespace quietus {
namespace {

constexpr size_t descriptors_for_init = 64;
// For each of its transports and devices, a worker has a few of its own.
constexpr size_t descriptors_per_worker = 32;

unsigned inits_so_far = 0;
unsigned inits_under_launcher = 0;  // the same on all its processes, whatever groups some of them have been in

// Over TCP, two workers that connect to each other at the same moment have two connections. The control messages have
// a worker of their own, and init holds a socket and a few files for each neighbour.
size_t descriptors_needed(const Settings& settings, size_t pes) {
    return descriptors_for_init + (settings.max_workers + 2) * (descriptors_per_worker + 2 * pes);
}

ProcessManager& connect() {
    std::string error;
    ProcessManager* manager = connect_process_manager(error);
    if (manager == nullptr) fail("%s", error.c_str());
    set_message_pe(manager->rank());
    return *manager;
}

// Groups that run side by side have the same settings, and must not overwrite each other's files.
void tag_files(Settings& settings, uint32_t group) {
    const auto insert_tag = [&](std::string& path, size_t place) {
        if (!path.empty() && !path.starts_with("/dev/")) path.insert(place, formatted("-%08x", group));
    };
    if (!parse_switch(settings.trace)) insert_tag(settings.trace, settings.trace.size());
    for (std::string* path : {&settings.profile, &settings.timeline})
        insert_tag(*path, path->ends_with(".html") || path->ends_with(".json") ? path->rfind('.') : path->size());
}

ProcessManager& join(const Membership& membership, Settings& settings) {
    set_message_pe(std::max(membership.pe, 0));
    spml::InitWatch watch(settings, membership.pe, membership.size, true);
    ProcessGroup& group = join_group(membership, settings.peer_timeout, [watch]() mutable { watch.check(); });
    tag_files(settings, group.tag());
    return group;
}

void report_settings(const SettingsResult& read, const ProcessManager& manager) {
    const bool speaks = ++inits_so_far == 1 && manager.rank() == 0;
    if (speaks) {
        for (const std::string& warning : read.warnings) warn("%s", warning.c_str());
        const std::string foreign_mpi = manager.is_group() ? "" : warning_of_foreign_mpi(manager);
        if (!foreign_mpi.empty()) warn("%s", foreign_mpi.c_str());
    }
    if (!read.error.empty()) fail("%s", read.error.c_str());
    if (!speaks || !(read.settings.version || read.settings.info)) return;
    printf("%s %s, OpenSHMEM %d.%d\n", SHMEM_VENDOR_STRING, PACKAGE_VERSION, SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION);
    if (read.settings.info) fputs(describe_settings(read.settings).c_str(), stdout);
    fflush(stdout);
}

// Where an abort would lose the status, the PEs leave by themselves, as after shmem_global_exit.
void tell_of_failure(int status) {
    if (phase() != Phase::running || failure_context().manager.load()->abort_keeps_status())
        return early_end->announce_failure(status);
    this_thread.closes_gate = true;
    early_end->begin_global_exit(status, true);
    early_end->finish_global_exit();
}

void complete_failure_context(Runtime& job) {
    FailureContext& context = failure_context();
    context.speaker = &job.fabric.machine().board().speaker;
    context.turn = job.fabric.directory().own_machine();
    context.tell_neighbours = tell_of_failure;
    context.follow_ending = [] { early_end->follow_in_place(); };
    context.locate_caller = job.settings.check ? source_line : nullptr;
}

// All inits under a launcher share their files, and each group has its own.
void start_observing(Runtime& job, bool is_group) {
    static bool profile_carries_on = false;
    const bool has_new_files = is_group || inits_under_launcher == 1;
    const auto require = [](const std::string& error) {
        if (!error.empty()) fail("%s", error.c_str());
    };
    const int pe = job.fabric.own_pe();
    const bool profiled = is_profiled(job.fabric);
    if (profiled && (is_group || !profile_carries_on)) {
        profile::start(pe, job.fabric.size(), !job.settings.timeline.empty());
        profile_carries_on = !is_group;
    }
    if (pe == 0 && profiled) require(profile::check_files(job.settings));
    if (pe == 0 && profiled) tell_oshrun("profiled");
    if (!job.settings.trace.empty()) {
        const bool has_traced_this_call = !has_new_files && trace::is_open();
        require(trace::open(job.settings.trace, pe, has_new_files ? trace::Mode::begin : trace::Mode::append));
        if (!has_traced_this_call) trace::write({this_thread.call.name});
    }
    observe_calls(!job.settings.trace.empty(), profiled);
}

void describe_choices(Runtime& job) {
    spml::Fabric& fabric = job.fabric;
    const spml::PathDescription way = fabric.description();
    const std::string path = way.path + (way.device.empty() ? "" : ", on " + way.device);
    say("process %d on %s, under %s: %d PEs on %d machine(s), %zu on the direct path to the heap%s; %s; atomics by %s; "
        "heap of %s%s",
        getpid(), host_name().c_str(), failure_context().manager.load()->name(), fabric.size(),
        fabric.directory().machines(), fabric.directory().pes_of_own_host().size(),
        fabric.memory().shares_everything() ? " and the globals" : "", path.c_str(), way.atomics.c_str(),
        readable_size(fabric.directory().heap_size()).c_str(),
        fabric.machine().board().oversubscribed ? "; more PEs than cores" : "");
}

void start(int thread_level, const Membership* group) {
    reserve_standard_descriptors();
    make_room_for_descriptors(descriptors_for_init);
    make_room_for_threads();
    if (group == nullptr && inits_under_launcher == 0) recover_launcher_sockets();
    register_process_handlers();
    exit_after_last_thread();
    tell_oshrun(group == nullptr ? "started" : "joined");
    spml::take_signals_back_from_ucx();
    handle_fatal_signals();
    SettingsResult read = read_settings(environ);
    // Before anything starts a thread.
    BiasedLock::prepare_process();
    const spml::Globals& globals = spml::prepare_globals(read.settings.direct == DirectMode::on);
    {
        const LibraryThreadsStart census;
        const StackRoom room;
        ProcessManager& manager = group != nullptr ? join(*group, read.settings) : connect();
        failure_context().manager = &manager;
        spml::Launcher launcher(manager, group != nullptr ? 0 : inits_under_launcher++, read.settings);
        report_settings(read, manager);
        make_room_for_descriptors(descriptors_needed(read.settings, launcher.size()));
        if (launcher.size() > 1 && control_channel() < 0) buffer_standard_output_by_line();
        current_runtime = new Runtime(launcher, read.settings, globals, thread_level);
        delete std::exchange(early_end, new EarlyEnd(runtime().fabric, runtime().control));
        complete_failure_context(runtime());
        spml::wait_policy.observer = &runtime().watchdog;
        runtime().fabric.start();
    }
    start_observing(runtime(), group != nullptr);
    if (read.settings.debug) describe_choices(runtime());
}

}  // namespace

int initialize(int thread_level, const Membership* group) {
    for (; !advance(PhaseEvent::init); sleep_for(millisecond)) {
        if (is_forked_child()) fail("called in a forked child of a PE; start a program of its own with exec");
        if (phase() == Phase::ended_at_exit || phase() == Phase::exiting_job)
            fail("called after the PE was finalized at exit");
        if (phase() != Phase::running) continue;  // another thread is starting or ending the library
        if (group != nullptr) fail("this process is a PE of a running job; call shmem_finalize first");
        Runtime& job = runtime();
        job.nesting++;
        if (thread_level == SHMEM_THREAD_MULTIPLE) job.active_sets.tell_apart_by_sync();
        return job.thread_level = std::max(job.thread_level, thread_level);
    }
    start(thread_level, group);
    advance(PhaseEvent::init_done);
    return thread_level;
}

}  // namespace quietus
