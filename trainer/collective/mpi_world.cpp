// One thread makes every MPI call, MPI_Init included, so exchanges progress while the caller
// computes.
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <thread>

#include "trainer/collective/call_queue.hpp"
#include "trainer/collective/progress.hpp"
#include "trainer/collective/timeline.hpp"
#include "trainer/collective/world.hpp"

namespace clusterctl::trainer {
namespace {

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  int kind = MPI_ERR_OTHER;
  MPI_Error_class(status, &kind);
  if (kind == MPI_ERR_NO_MEM) throw std::bad_alloc();
  throw Failure(std::string(call) + " failed: " + text.data(),
                "look for a rank that ended before this one", FailureClass::peer);
}

// Open MPI spins while it waits, on cores that the backward pass needs. So a rank that is early
// sleeps here, and enters the collective only when all are ready.
void sleep_until_all_arrive(MPI_Comm ranks = MPI_COMM_WORLD) {
  MPI_Request barrier = MPI_REQUEST_NULL;
  check(MPI_Ibarrier(ranks, &barrier), "MPI_Ibarrier");
  constexpr std::chrono::microseconds max_pause{1000};
  for (std::chrono::microseconds pause{20};; pause = std::min(pause * 2, max_pause)) {
    // Open MPI looks at its sockets only once in several calls.
    for (int poll = 0; poll < 8; ++poll) {
      int arrived = 0;
      check(MPI_Test(&barrier, &arrived, MPI_STATUS_IGNORE), "MPI_Ibarrier");
      if (arrived != 0) return;
    }
    std::this_thread::sleep_for(pause);
  }
}

// MPI counts are ints, so a long array goes in pieces.
template <typename Call>
void in_pieces(std::span<std::byte> bytes, std::size_t item_bytes, const char* name,
               const Call& call) {
  constexpr std::size_t max_bytes = std::size_t{1} << 30;
  for (std::size_t done = 0; done < bytes.size(); done += max_bytes) {
    const std::size_t count = std::min(max_bytes, bytes.size() - done) / item_bytes;
    check(call(&bytes[done], static_cast<int>(count)), name);
  }
}

// MPI has no 16-bit floats, so they travel as integers and we add them.
template <typename Short>
MPI_Op addition_of() {
  static const auto operation = [] {
    // NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature.
    const auto add = [](void* from, void* to, int* count, MPI_Datatype* /*type*/) {
      for (int i = 0; i < *count; ++i) static_cast<Short*>(to)[i] += static_cast<Short*>(from)[i];
    };
    MPI_Op made = MPI_OP_NULL;
    check(MPI_Op_create(add, /*commute=*/1, &made), "MPI_Op_create");
    return made;
  }();
  return operation;
}

struct Addition {
  std::size_t item_bytes;
  MPI_Datatype type;
  MPI_Op operation;
};

Addition addition_in(Precision precision) {
  if (precision == Precision::fp32) return {4, MPI_FLOAT, MPI_SUM};
  return {2, MPI_UINT16_T,
          precision == Precision::fp16 ? addition_of<c10::Half>() : addition_of<c10::BFloat16>()};
}

void sum_among(MPI_Comm ranks, Numbers values) {
  const Addition addition = addition_in(values.precision);
  in_pieces(values.bytes, addition.item_bytes, "MPI_Allreduce", [&](std::byte* piece, int count) {
    return MPI_Allreduce(MPI_IN_PLACE, piece, count, addition.type, addition.operation, ranks);
  });
}

void broadcast_among(MPI_Comm ranks, std::span<std::byte> bytes, int from) {
  in_pieces(bytes, 1, "MPI_Bcast", [&](std::byte* piece, int count) {
    return MPI_Bcast(piece, count, MPI_BYTE, from, ranks);
  });
}

struct Layout {
  int rank = 0;
  int size = 0;
  SlotContext slot;
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm leaders = MPI_COMM_NULL;  // Null on the other ranks.
};

Layout discover_layout() {
  Layout layout;
  SlotContext& slot = layout.slot;
  MPI_Comm_rank(MPI_COMM_WORLD, &layout.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &layout.size);
  check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, layout.rank, MPI_INFO_NULL,
                            &layout.host),
        "MPI_Comm_split_type");
  MPI_Comm_rank(layout.host, &slot.local_rank);
  MPI_Comm_size(layout.host, &slot.local_ranks);
  check(MPI_Comm_split(MPI_COMM_WORLD, slot.leads_host() ? 0 : MPI_UNDEFINED, layout.rank,
                       &layout.leaders),
        "MPI_Comm_split");
  if (slot.leads_host()) {
    MPI_Comm_rank(layout.leaders, &slot.host);
    MPI_Comm_size(layout.leaders, &slot.hosts);
  }
  for (int* number : {&slot.host, &slot.hosts}) {
    broadcast_among(layout.host, std::as_writable_bytes(std::span(number, 1)), 0);
  }
  return layout;
}

void sum_by_host(const Layout& layout, Numbers values, Timeline* timeline) {
  const bool candidates = layout.slot.leads_host();
  Moment begin = Moment::on_host();
  const auto end_phase = [&](const char* name) {
    const Moment end = Moment::on_host();
    if (timeline != nullptr) timeline->add(Track::exchange_phases, name, begin, end);
    begin = end;
  };
  const Addition addition = addition_in(values.precision);
  in_pieces(values.bytes, addition.item_bytes, "MPI_Reduce", [&](std::byte* piece, int count) {
    return MPI_Reduce(candidates ? MPI_IN_PLACE : piece, candidates ? piece : nullptr, count,
                      addition.type, addition.operation, 0, layout.host);
  });
  end_phase(sum_inside_host);
  if (candidates) {
    sum_among(layout.leaders, values);
    end_phase(sum_between_hosts);
  }
  sleep_until_all_arrive(layout.host);
  broadcast_among(layout.host, values.bytes, 0);
  end_phase(spread_inside_host);
}

class MpiWorld final : public World {
public:
  explicit MpiWorld(Seconds timeout) : timeout_(timeout) {
    // The MPI thread shares its core with the rank's own computation.
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", /*overwrite=*/0);
    // Without this, a lost connection is not returned as an error: Open MPI aborts the job in this
    // rank's name, which hides the rank that died.
    setenv("OMPI_MCA_mpi_ft_enable", "1", /*overwrite=*/0);
    calls_.start([layout = layout_] {
      int provided = 0;
      check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init");
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
      *layout = discover_layout();
    });
    wait();
  }

  int rank() const override { return layout_->rank; }
  int size() const override { return layout_->size; }
  SlotContext slot() const override { return layout_->slot; }

  void start_sum(Numbers values, SumOptions options) override {
    note_collective(TrainerCollective::all_reduce);
    calls_.start([layout = *layout_, values, options = std::move(options)] {
      sleep_until_all_arrive();
      const Moment begin = Moment::on_host();
      if (options.hierarchical) {
        sum_by_host(layout, values, options.timeline);
      } else {
        sum_among(MPI_COMM_WORLD, values);
      }
      if (options.timeline == nullptr) return;
      options.timeline->add(Track::exchange, options.name, begin, Moment::on_host());
    });
  }

  void start_broadcast(std::span<std::byte> bytes, int from) override {
    note_collective(TrainerCollective::broadcast);
    calls_.start([bytes, from] { broadcast_among(MPI_COMM_WORLD, bytes, from); });
  }

  void start_gather(std::span<std::byte> all) override {
    note_collective(TrainerCollective::all_gather);
    calls_.start([all, part = static_cast<int>(all.size() / size())] {
      sleep_until_all_arrive();
      check(MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), part, MPI_BYTE, MPI_COMM_WORLD),
            "MPI_Allgather");
    });
  }

  void wait() override {
    const WaitingForPeers waiting;
    if (!calls_.wait(timeout_)) throw peers_timed_out("MPI", timeout_);
  }

  void leave() override {
    note_collective(TrainerCollective::other);
    calls_.start([] { check(MPI_Finalize(), "MPI_Finalize"); });
    wait();
  }

private:
  Seconds timeout_;
  // Shared with the call that fills it, which may hang.
  std::shared_ptr<Layout> layout_ = std::make_shared<Layout>();
  CallQueue calls_;
};

}  // namespace

std::unique_ptr<World> join_world(Seconds timeout) {
  return std::make_unique<MpiWorld>(timeout);
}

}  // namespace clusterctl::trainer
