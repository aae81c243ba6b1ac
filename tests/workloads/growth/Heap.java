// Makes 25 MiB of arrays a second, and keeps them (`leak`) or only the latest (`churn`).
import java.util.ArrayList;

public class Heap {
    public static void main(String[] words) throws InterruptedException {
        double seconds = words.length > 1 ? Double.parseDouble(words[1]) : 8;
        var held = new ArrayList<byte[]>();
        long start = System.nanoTime(), made = 0;
        for (double now = 0; now < seconds; now = (System.nanoTime() - start) / 1e9) {
            for (; made < now * 25 * 64; made++)
                held.add(new byte[16 << 10]);
            if (words[0].equals("churn"))
                held.clear();
            Thread.sleep(20);
        }
    }
}
