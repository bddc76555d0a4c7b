int dump(void);

int main(void) { return dump(); }
