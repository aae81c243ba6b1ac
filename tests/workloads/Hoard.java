import java.util.ArrayList;
import java.util.List;

/** Prints its pid, waits for a byte, and fails: for lack of heap, or with "collected" otherwise. */
public class Hoard {
    static List<byte[]> kept = new ArrayList<>();

    public static void main(String[] words) throws Exception {
        System.out.println(ProcessHandle.current().pid());
        System.in.read();
        List<byte[]> list = words[0].equals("dropped") ? new ArrayList<>() : kept;
        while (!words[0].equals("collected") || list.size() < 20_000)
            list.add(new byte[1000]);
        System.gc();
        System.gc();
        throw new IllegalStateException();
    }
}
