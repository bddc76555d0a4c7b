fn main() -> std::process::ExitCode {
    hsaco_cli::run(std::env::args_os().collect())
}
