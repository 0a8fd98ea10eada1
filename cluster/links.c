/* Measures the link between two ranks. */
#include "meeting.h"

#include <math.h>

enum { SHORT_BYTES = 8, LONG_BYTES = 1 << 20, LEAST_TRIPS = 3, MOST_TRIPS = 1000 };

static const double ENOUGH_SECONDS = 0.1;

/* Half the shortest round trip, as the leader sees it. The first byte says whether more follow. */
static double one_way_seconds(qn_cluster *cluster, int other, bool leads, char *data, int bytes)
{
    double best = INFINITY, begun = MPI_Wtime();
    for (int trip = 1;; trip++) {
        double start = MPI_Wtime();
        if (leads) {
            data[0] =
                (char)(trip < LEAST_TRIPS || (trip < MOST_TRIPS && start - begun < ENOUGH_SECONDS));
            MPI_Send(data, bytes, MPI_BYTE, other, 0, cluster->communicator);
        }
        MPI_Recv(data, bytes, MPI_BYTE, other, 0, cluster->communicator, MPI_STATUS_IGNORE);
        if (!leads)
            MPI_Send(data, bytes, MPI_BYTE, other, 0, cluster->communicator);
        best = fmin(best, (MPI_Wtime() - start) / 2);
        if (!data[0])
            return best;
    }
}

qn_status qn_cluster_measure_link(qn_cluster *cluster, int first, int second, double *latency,
                                  double *bandwidth)
{
    qc_word figures[2] = {{NAN}, {NAN}};
    qc_call call;
    qn_status status = QN_ERROR_HANDLE;
    if (qc_enter(&call, cluster, __func__)) {
        if (qc_check_rank(cluster, first) && qc_check_rank(cluster, second) && first == second)
            qc_raise(cluster, QN_ERROR_ARGUMENT, "both ends are rank %d", first);
        char *data = qc_allocate(cluster, LONG_BYTES, 1);
        bool leads = cluster->rank == first;
        if (qc_meet(cluster, qc_step_add(qc_step("link", (uint64_t)first), (uint64_t)second)) &&
            data && (leads || cluster->rank == second)) {
            int other = leads ? second : first;
            figures[0].real = one_way_seconds(cluster, other, leads, data, SHORT_BYTES);
            figures[1].real = LONG_BYTES / one_way_seconds(cluster, other, leads, data, LONG_BYTES);
        }
        qc_tell(cluster, first, figures, 2);
        status = qc_leave_status(&call);
    }
    if (latency)
        *latency = status ? NAN : figures[0].real;
    if (bandwidth)
        *bandwidth = status ? NAN : figures[1].real;
    return status;
}
