/* Without Python: `plain FIFO` hangs at the marked line, and `plain` alone solves for ever. */
#include <stdio.h>

enum {
    CELLS = 1 << 16
};

static volatile double cells[CELLS];

static int read_line(const char *path)
{
    char line[80];
    FILE *file = fopen(path, "r+");
    if (!file)
        return 1;
    int has_line = fgets(line, sizeof line, file) != NULL; // stuck
    fclose(file);
    return has_line;
}

int main(int count, char **words)
{
    if (count > 1)
        return read_line(words[1]);
    for (;;) {
        for (int i = 1; i < CELLS; i++)
            cells[i] = (cells[i] + cells[i - 1] + 1) / 2;
    }
}
