use crate::report::Report;
pub async fn measure(_many: usize, _report: &mut Report) {}
