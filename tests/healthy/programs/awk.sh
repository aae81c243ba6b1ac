# Sums by user and city in awk's arrays.
awk -v rows=1900000 -f table.awk >table.csv
awk -F, '{ spent[$2] += $4; visits[$3]++ }
    END { for (user in spent) print user, spent[user]; for (city in visits) print city, visits[city] }
' table.csv >totals.txt
