//! The analyzers of Python. Neither imports or runs the code, and both read it in a folder that
//! holds none of the project's settings.

mod bandit;
mod checks;
mod module;
mod review;
mod ruff;
mod secrets;
mod values;
mod words;

use flawlab_core::finding::Family;

pub(super) use self::bandit::Bandit;
pub(super) use self::ruff::Ruff;
use super::analyzer::SelfTest;
use crate::BuildContext;

fn self_test() -> SelfTest {
    SelfTest {
        context: BuildContext::python(),
        flawed: "import os\n\ndef flawed(name):\n    os.system('ls ' + name)\n",
        sound: "import os\n\ndef sound(name):\n    return os.listdir(name)\n",
        family: Family::Injection,
        flaw: "a plain command injection",
    }
}
