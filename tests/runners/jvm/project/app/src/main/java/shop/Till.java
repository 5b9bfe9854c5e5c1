package shop;

public class Till {
    public static int total(int count, int percent) {
        return count * Price.net(100, percent);
    }
}
