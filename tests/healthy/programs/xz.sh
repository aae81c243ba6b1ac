# Compresses a table, and checks the result.
awk -v rows=110000 -f table.awk >table.csv
xz table.csv
xz --test table.csv.xz
