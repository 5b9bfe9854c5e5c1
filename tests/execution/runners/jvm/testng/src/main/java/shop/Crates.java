package shop;

public class Crates {
    public static int needed(int bottles) {
        if (bottles == 0) {
            return 0;
        }
        return (bottles + 11) / 12;
    }
}
