/* Phases in C:  cc phases.c $(pkg-config --cflags --libs jobgauge) && jobgauge run -- ./a.out */
#include <jobgauge.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CELLS = 10000000,
    SWEEPS = 20
};

int main(void)
{
    jobgauge_phase_begin("set up");
    double *heat = malloc(CELLS * sizeof *heat);
    if (!heat)
        return 1;
    for (int i = 0; i < CELLS; i++)
        heat[i] = i == 0;
    jobgauge_phase_end();

    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        jobgauge_phase_begin("sweep");
        for (int i = 1; i < CELLS - 1; i++)
            heat[i] = (heat[i - 1] + heat[i + 1]) / 2;
        jobgauge_phase_end();
        jobgauge_gauge("second cell", heat[1]);
    }
    printf("%f\n", heat[1]);
    free(heat);
    return 0;
}
