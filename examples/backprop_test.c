/* Test backprop.c against the vectors, with no Python at hand. It exits 1 if any number is off.
 *
 *     manualbp vectors vectors.h && cc -I. -o backprop_test examples/backprop_test.c -lm && ./backprop_test
 */
#define main answer_cases /* this file has its own */
#include "backprop.c"
#undef main
#include "vectors.h"

static void load(Matrix *matrix, int rows, int columns, const manualbp_real *numbers) {
    if (rows > SIZE || columns > SIZE) exit(3);
    matrix->rows = rows;
    matrix->columns = columns;
    for (int k = 0; k < rows * columns; k++) matrix->at[k / columns][k % columns] = numbers[k];
}

/* backprop.c knows only sigmoid units and cross-entropy. */
static int is_supported(const manualbp_vector *vector) {
    for (int l = 0; l < vector->depth; l++)
        if (strcmp(vector->layers[l].activation, "sigmoid") != 0 || vector->layers[l].slope != 1) return 0;
    return vector->depth <= LAYERS && strcmp(vector->loss, "cross_entropy") == 0;
}

static int passes(const manualbp_vector *vector) {
    const manualbp_layer *layers = vector->layers;
    for (int l = 0; l < vector->depth; l++) load(&theta[l], layers[l].units, layers[l].inputs + 1, layers[l].theta);
    load(&X, vector->m, layers[0].inputs, vector->X);
    load(&Y, vector->m, layers[vector->depth - 1].units, vector->Y);
    if (!manualbp_passes(vector->cost, 0, backprop(vector->depth, vector->lam))) return 0;
    for (int l = 0; l < vector->depth; l++)
        for (int k = 0, columns = theta[l].columns; k < theta[l].rows * columns; k++)
            if (!manualbp_passes(layers[l].gradient, k, gradient[l].at[k / columns][k % columns])) return 0;
    return 1;
}

int main(void) {
    int tried = 0, passed = 0;
    for (int v = 0; v < MANUALBP_VECTOR_COUNT; v++) {
        if (!is_supported(&manualbp_vectors[v])) continue;
        tried++;
        if (passes(&manualbp_vectors[v])) passed++;
        else printf("Vector %d fails.\n", v);
    }
    printf("%d of %d vectors pass.\n", passed, tried);
    return tried > 0 && passed == tried ? 0 : 1;
}
