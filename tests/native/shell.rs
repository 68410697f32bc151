//! Runs the command in a folder of its own.

use std::io::Write;
use std::process::{Command, Stdio};

pub struct Shell(pub tempfile::TempDir);

pub struct Ran {
    pub status: i32,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn with(files: &[(&str, &[u8])]) -> Shell {
        let shell = Shell(tempfile::tempdir().unwrap());
        for (name, bytes) in files {
            std::fs::write(shell.0.path().join(name), bytes).unwrap();
        }
        shell
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpline"));
        command.args(args.split(' ')).current_dir(&self.0);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &str, input: impl AsRef<[u8]>) -> Ran {
        finish(&mut self.command(args), input)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }
}

pub fn finish(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    Ran {
        status: output.status.code().unwrap(),
        out: String::from_utf8_lossy(&output.stdout).into(),
        err: String::from_utf8_lossy(&output.stderr).into(),
        bytes: output.stdout,
    }
}
