// Operations that go on while the program computes. Each is blocking code, run as a task: whichever thread finds that
// it can go on resumes it. That is any thread that waits in the library, or else the progress thread, on a timer.
#pragma once

#include <memory>
#include <vector>

#include "common/system/descriptor.h"
#include "common/system/event_loop.h"
#include "common/threads/biased_lock.h"
#include "spml/task.h"

namespace quietus::spml {

class Background final : public BackgroundWork {
public:
    class Operation : public Request {
    public:
        virtual void run() = 0;
        // The call that started it.
        Site site() const { return site_; }

    protected:
        ~Operation() = default;

    private:
        friend class Background;
        Site site_;
        Operation* next_ = nullptr;
    };

    // Its operations run one after another, on one stack.
    class Queue {
    public:
        explicit Queue(Background& background);
        // All its operations are done.
        ~Queue();

    private:
        friend class Background;
        Background& background_;
        Task task_;
        Operation* first_ = nullptr;
        Operation* last_ = nullptr;
        bool is_running_ = false;
    };

    // Before the loop starts.
    explicit Background(EventLoop& loop);
    // After it has stopped.
    void close();

    // Runs as much of the operation as needs no waiting, unless others are ahead of it.
    void start(Queue& queue, Operation& operation);
    void await(Queue& queue, Operation& operation);
    // Awaits all that the queue holds.
    void drain(Queue& queue);

    bool advance() override;
    bool is_stuck() override;

private:
    // These are called under the lock.
    static void launch(Queue& queue);
    bool run(Queue& queue);
    void announce_work();
    void set_timer(uint64_t delay);

    // `done` is asked under the lock.
    template <class Done>
    void wait_for(Queue& queue, Done done);
    bool explain(Queue& queue, Stall& stall, std::unique_lock<BiasedLock>& guard);
    void on_timer();

    BiasedLock lock_;
    std::vector<Queue*> busy_;
    unsigned attendants_ = 0;  // threads that are running or awaiting an operation
    uint64_t steps_ = 0;
    uint64_t steps_at_report_ = 0;

    Descriptor timer_;
    std::unique_ptr<Event> timer_event_;
    bool timer_is_set_ = false;
    uint64_t delay_;
    uint64_t steps_at_timer_ = 0;
    uint64_t stepped_at_ = 0;
};

}  // namespace quietus::spml
