#include "stream.h"

void stream_submit(struct matrix_stream *stream, struct step *step) {
    step->stream = stream->id;
    memcpy(step->after, stream->reached.steps, sizeof step->after);
    step->after[stream->id] = 0;
    queue_submit(stream->queue, step);
    stream->reached.steps[stream->id] = queue_submitted(stream->queue, stream->id);
}

void matrix_launch(struct matrix_stream *stream, const struct launch *launch) {
    stream_submit(stream, &(struct step){.launch = *launch});
}

void matrix_wait(struct matrix_stream *stream, struct mark mark) {
    for (int id = 0; id < STREAM_COUNT; id++)
        stream->reached.steps[id] = max64(stream->reached.steps[id], mark.steps[id]);
}

bool matrix_host_wait(const struct matrix_stream *any, struct mark mark) {
    bool healthy = true;
    for (enum stream id = 0; healthy && id < STREAM_COUNT; id++)
        healthy = queue_wait(any->queue, id, mark.steps[id]);
    return healthy;
}
