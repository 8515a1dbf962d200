// Operations that go on while the program computes. Any thread that polls the engine resumes those that are ready.
#pragma once

#include "common/system/starters_arithmetic.h"
#include "common/threads/biased_lock.h"
#include "spml/progress/engine.h"
#include "spml/progress/task.h"
#include "spml/request.h"

namespace quietus::spml {

class Background final : Source {
public:
    class Operation;
    // Its operations run one after another.
    class Queue {
        friend class Background;
        Operation* first_ = nullptr;
        Operation* last_ = nullptr;
    };

    class Operation : public Request, TaskOwner {
    public:
        // The call that started it.
        Site site() const { return site_; }
        // For an operation that computes, before it is started and after it has completed.
        StartersArithmetic floating_point;

    protected:
        ~Operation();
        // An operation that waits only once needs no stack: it does the first half here, and returns what it waits
        // for. Null means that it is to run on a stack.
        virtual const Condition* begin() = 0;
        // What remains to do once that wait is over. If `begin` gave null, the whole operation, as blocking code.
        virtual void run() = 0;

    private:
        friend class Background;
        friend class Scheduler<Operation>;
        Task& run(Task& task) override;
        void suspend(Task& task, const Condition* condition) override;
        void step();

        Site site_;
        Queue* queue_ = nullptr;
        Operation* next_ = nullptr;
        Operation* follower = nullptr;  // NOLINT(readability-identifier-naming): the scheduler's name for it
        bool has_begun_ = false;
        const Condition* condition_ = nullptr;  // null once it has ended
        Task* task_ = nullptr;
        Task* resumer_ = nullptr;
    };

    // Runs as much of the operation as needs no waiting, unless others are ahead of it.
    void start(Queue& queue, Operation& operation);
    void await(Operation& operation);
    void await_all(Queue& queue);
    // Says what the operation, or the one ahead of it, is waiting for.
    void explain(const Operation& operation, Stall& stall) { explain(operation.queue_, stall); }
    // What is unfinished stays so.
    void close() { engine.remove(*this); }

private:
    bool poll() override;
    bool has_work() override;
    bool is_stuck() override;
    void explain(const Queue* queue, Stall& stall);
    // Under the lock, which it lets go of meanwhile.
    void resume(Operation& operation);

    BiasedLock lock_;
    Scheduler<Operation> scheduler_;
    bool is_listed_ = false;
    std::atomic<size_t> under_way_{0};
    uint64_t steps_ = 0;
    uint64_t steps_at_report_ = 0;
};

}  // namespace quietus::spml
