# Prints `rows` lines of input for other programs: an id, a user, a city and an amount.
BEGIN {
    srand(1)
    for (id = 1; id <= rows; id++)
        printf "%d,user%d,city%d,%.2f\n", id, rand() * 200000, rand() * rand() * 500, rand() * 1000
}
