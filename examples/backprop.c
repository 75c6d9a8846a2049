/* Backprop in C, for sigmoid units and cross-entropy at any depth. It answers each case, a line of JSON, with a line.
 *
 *     cc -o backprop examples/backprop.c -lm && manualbp check --exec ./backprop
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAYERS = 8, SIZE = 64 }; /* the most layers, and the most rows or columns of a matrix */
typedef struct { int rows, columns; double at[SIZE][SIZE]; } Matrix;
static Matrix theta[LAYERS], gradient[LAYERS], X, Y;

static char *after(char *line, const char *key) { return strchr(strstr(line, key), ':') + 1; }

/* Read the next [[…], […]], and return what follows it. */
static char *read_matrix(char *text, Matrix *matrix) {
    text = strchr(text, '[');
    for (matrix->rows = 0; *text != ']'; matrix->rows++, text++) {
        text = strchr(text + 1, '[');
        for (matrix->columns = 0; *text != ']'; matrix->columns++) {
            if (matrix->rows == SIZE || matrix->columns == SIZE) exit(3);
            matrix->at[matrix->rows][matrix->columns] = strtod(text + 1, &text);
        }
    }
    return text + 1;
}

static double backprop(int layers, double lam) {
    double cost = 0, m = X.rows, a[LAYERS + 1][SIZE + 1], delta[LAYERS + 1][SIZE + 1]; /* unit 0 is the bias unit */
    memset(gradient, 0, sizeof gradient);
    for (int e = 0; e < X.rows; e++) {
        memcpy(&a[0][1], X.at[e], X.columns * sizeof(double));
        for (int l = 0; l < layers; l++) {
            a[l][0] = 1;
            for (int i = 0; i < theta[l].rows; i++) {
                double z = 0;
                for (int j = 0; j < theta[l].columns; j++) z += theta[l].at[i][j] * a[l][j];
                a[l + 1][i + 1] = 1 / (1 + exp(-z));
                if (l < layers - 1) continue;
                cost += (fmax(z, 0) - Y.at[e][i] * z + log1p(exp(-fabs(z)))) / m;
                delta[layers][i + 1] = a[layers][i + 1] - Y.at[e][i];
            }
        }
        for (int l = layers - 1; l >= 0; l--)
            for (int j = 0; j < theta[l].columns; j++) {
                double sent = 0;
                for (int i = 0; i < theta[l].rows; i++) {
                    gradient[l].at[i][j] += delta[l + 1][i + 1] * a[l][j] / m;
                    sent += theta[l].at[i][j] * delta[l + 1][i + 1];
                }
                delta[l][j] = sent * a[l][j] * (1 - a[l][j]);
            }
    }
    for (int l = 0; l < layers; l++)
        for (int i = 0; i < theta[l].rows; i++)
            for (int j = 1; j < theta[l].columns; j++) { /* from 1: the bias is not penalised */
                cost += lam / (2 * m) * theta[l].at[i][j] * theta[l].at[i][j];
                gradient[l].at[i][j] += lam / m * theta[l].at[i][j];
            }
    return cost;
}

int main(void) {
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        int layers = 0;
        for (char *text = strchr(after(line, "\"thetas\""), '['); *text != ']' && layers < LAYERS;)
            text = read_matrix(text + 1, &theta[layers++]);
        read_matrix(after(line, "\"X\""), &X);
        read_matrix(after(line, "\"Y\""), &Y);
        printf("{\"cost\": %.17g, \"gradients\": [", backprop(layers, atof(after(line, "\"lam\""))));
        for (int l = 0; l < layers; l++)
            for (int i = 0; i < theta[l].rows; i++)
                for (int j = 0; j < theta[l].columns; j++)
                    printf("%s%.17g", j ? ", " : i ? "], [" : l ? "]], [[" : "[[", gradient[l].at[i][j]);
        puts("]]]}");
        fflush(stdout); /* or the checker waits for ever */
    }
    return 0;
}
