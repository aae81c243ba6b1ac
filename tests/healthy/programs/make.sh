# Builds a C library of many files, two at a time.
for file in $(seq 19); do
    for n in $(seq 40); do
        cat <<END
double filter_${file}_$n(double *values, int count)
{
    double sum = 0;
    for (int i = $n; i < count; i++)
        for (int j = 0; j < $n; j++)
            sum += values[i] += values[i - j] / (j + $file);
    return sum;
}
END
    done >part$file.c
done
cat >Makefile <<'END'
CFLAGS = -O2 -g -fPIC
libfilters.so: $(patsubst %.c,%.o,$(wildcard *.c))
	$(CC) -shared -o $@ $^
END
make -s -j2 CC=gcc
