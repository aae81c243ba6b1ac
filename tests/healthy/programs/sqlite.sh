# Imports a table into SQLite, indexes it and queries it.
awk -v rows=450000 -f table.awk >table.csv
sqlite3 -bail sales.db <<'END'
CREATE TABLE sales (id INTEGER PRIMARY KEY, customer TEXT, city TEXT, amount REAL);
.import --csv table.csv sales
CREATE INDEX by_customer ON sales (customer);
SELECT city, count(DISTINCT customer), avg(amount) FROM sales GROUP BY city ORDER BY 2 DESC LIMIT 3;
SELECT count(*) FROM sales a JOIN sales b USING (customer) WHERE a.amount > b.amount + 900;
END
