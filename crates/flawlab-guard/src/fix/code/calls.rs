//! Which function a call reaches.

use flawlab_lang::c::Dialect;
use tree_sitter::Node;

use super::library::Signature;
use super::unit::{Unit, only};
use super::variables::Variable;
use crate::syntax::Call;

impl<'t> Unit<'t> {
    /// Whether `name` still has the meaning that the C library gives it, at `place`.
    pub(in crate::fix) fn is_standard(&self, name: &str, place: Node<'t>) -> bool {
        // C11 dropped `gets` from the headers, so programs that use it declare it themselves.
        let is_declared = name != "gets"
            && (self.definitions.functions.contains(name) || self.globals.contains_key(name));
        !is_declared
            && !self.is_macro(name)
            && !self.functions.contains_key(name)
            && Variable::local(self, name, place).is_none()
    }

    /// The call at `node`, if it is to the C library's function of one of these names.
    pub(in crate::fix) fn call_to(&self, names: &[&str], node: Node<'t>) -> Option<Call<'t>> {
        let call = self.syntax.call(node)?;
        (names.contains(&call.name) && self.is_standard(call.name, node)).then_some(call)
    }

    /// What a call does, if it is to a known function of the C library.
    pub(in crate::fix) fn signature(&self, call: &Call<'t>) -> Option<Signature> {
        Signature::of(call.name).filter(|_| self.is_standard(call.name, call.node))
    }

    /// The readable function of this file that a call is sure to reach. C++ has overloads, and so none.
    pub(in crate::fix) fn callee(&self, call: &Call<'t>) -> Option<Node<'t>> {
        let is_plain = self.dialect == Dialect::C
            && !self.is_macro(call.name)
            && Variable::local(self, call.name, call.node).is_none()
            && !self.mentions_any(&["weak", "__weak__"]);
        only(&self.functions, call.name).filter(|&found| is_plain && self.readable(found).is_ok())
    }

    /// Whether `node` is a call to what is known to be a function. Anything else may be a macro, which
    /// need not evaluate its arguments and can change them, or may take references.
    pub(in crate::fix) fn calls_function(&self, node: Node<'t>) -> bool {
        self.syntax
            .call(node)
            .is_some_and(|call| self.signature(&call).is_some() || self.callee(&call).is_some())
    }
}
