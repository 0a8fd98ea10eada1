/* Finds faces with MediaPipe's model face_detection_short_range.tflite, and frames them.
 *
 * The model gives 896 boxes as offsets from anchors that are not in its file, so this program makes
 * the anchors, decodes the boxes and suppresses the duplicates. All of that stays on the device.
 *
 *     example_faces face_detection_short_range.tflite photo.jpg [framed.png] */
#include "example.h"

enum { SIDE = 128, MOST_FACES = 16 };

/* The picture in the middle of a square of SIDE pixels, from -1 to 1, with black bars beside it. */
static qn_array letterbox(qn_array picture, int64_t longest)
{
    const int side = SIDE;
    const double scale = (double)longest / SIDE;
    qn_array a = QN_EXPR("float32(picture[..., :3]).transpose(2, 0, 1)", picture), weights[2];
    for (int axis = 0; axis < 2; axis++) {
        int64_t n = qn_dim(picture, axis);
        weights[axis] =
            QN_EXPR("centres = (arange(side, dtype=float32)[:, None] + 0.5 - side / 2) * scale;"
                    "offsets = arange(n, dtype=float32) + 0.5 - n / 2 - centres;"
                    "reach = maximum(scale, 1);"
                    "maximum(1 - abs(offsets) / reach, 0) / reach",
                    picture, side, scale, n);
    }
    qn_array down = weights[0], across = weights[1];
    return QN_EXPR("(down @ a @ across.T).transpose(1, 2, 0)[None] / 127.5 - 1", down, a, across);
}

/* The centres as (x, y), in fractions of the square: 2 in each of 16 by 16 cells, then 6 in each of
 * 8 by 8. */
static qn_array anchors_of(qn_context *ctx)
{
    return QN_EXPR("i = arange(896, dtype=int32)[:, None]; fine = i < 512;"
                   "cell = where(fine, i // 2, (i - 512) // 6); cells = int32(where(fine, 16, 8));"
                   "place = where(arange(2) == 0, cell % cells, cell // cells);"
                   "(float32(place) + 0.5) / float32(cells)",
                   ctx);
}

/* Each is (left, top, right, bottom) in pixels. */
static qn_array frame_faces(qn_array picture, qn_array faces)
{
    return QN_EXPR("y = arange(picture.shape[0], dtype=float32)[:, None, None];"
                   "x = arange(picture.shape[1], dtype=float32)[:, None];"
                   "inset = minimum(minimum(x - faces[:, 0], faces[:, 2] - x),"
                   "                minimum(y - faces[:, 1], faces[:, 3] - y));"
                   "on_frame = any(abs(inset) < 1 + picture.shape[0] / 400, axis=2, keepdims=True);"
                   "where(on_frame, uint8([255, 214, 10]), picture[..., :3])",
                   picture, faces);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        puts("Usage: example_faces face_detection_short_range.tflite PHOTO [FRAMED.png]");
        return 77;
    }
    qn_context *ctx = qn_open(NULL);
    qn_model model = qn_model_load(ctx, argv[1]);
    const qn_load_options upright = {sizeof upright, QN_LOAD_UPRIGHT};
    qn_array picture = qn_load_with(ctx, argv[2], &upright);
    int64_t height = qn_dim(picture, 0), width = qn_dim(picture, 1);
    int64_t longest = height > width ? height : width;

    qn_array input = letterbox(picture, longest), outputs[2];
    qn_model_run(model, &input, 1, outputs, 2);
    qn_array offsets = qn_divide(qn_index(outputs[0], 0, 0), qn_scalar(ctx, SIDE));
    qn_array logits = qn_ravel(outputs[1]), anchors = anchors_of(ctx);
    qn_array boxes =
        QN_EXPR("centres = anchors + offsets[:, :2]; halves = offsets[:, 2:4] / 2;"
                "corners = concatenate([centres - halves, centres + halves], axis=1);"
                "(corners - 0.5) * longest + float32([width, height, width, height]) / 2",
                anchors, offsets, longest, width, height);

    /* A logit of 0 is a score of one half. */
    qn_array picks = qn_non_max_suppression(boxes, logits, MOST_FACES, 0.3, 0);
    int64_t count = qn_item_int(QN_EXPR("count_nonzero(picks >= 0)", picks));
    qn_array faces = QN_EXPR("boxes[picks[:count]]", boxes, picks, count);
    qn_array scores = QN_EXPR("1 / (1 + exp(-logits[picks[:count]]))", logits, picks, count);

    float corners[MOST_FACES][4] = {{0}}, score[MOST_FACES] = {0};
    qn_to_host(faces, QN_F32, corners, sizeof corners);
    qn_to_host(scores, QN_F32, score, sizeof score);
    for (int i = 0; i < count; i++)
        printf("face %.2f  left %.0f  top %.0f  right %.0f  bottom %.0f\n", score[i], corners[i][0],
               corners[i][1], corners[i][2], corners[i][3]);
    if (argc > 3)
        qn_save(frame_faces(picture, faces), argv[3]);
    return end_example(ctx, true);
}
