/** Threads, and the null checks and stack overflows that the JVM handles as SIGSEGV. */
public class Workers {
    static int recurse(int depth) { return recurse(depth + 1) + 1; }

    static long work(int seed) {
        long sum = 0;
        for (int i = 0; i < 200_000; i++) {
            String text = i % 50_000 == 0 ? null : "x";
            try { sum += text.length() * seed; } catch (NullPointerException e) { sum += 1000; }
        }
        try { recurse(0); } catch (StackOverflowError e) { sum += 7; }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        long[] sums = new long[4];
        Thread[] threads = new Thread[4];
        for (int i = 0; i < 4; i++) {
            int seed = i;
            (threads[i] = new Thread(() -> sums[seed] = work(seed))).start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(java.util.Arrays.toString(sums));
    }
}
