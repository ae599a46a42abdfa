//! The options that reports share.

use profdata_report::GroupBy;

#[derive(clap::Args)]
pub struct Grouping {
    /// What one row is: name, function, line, file, module, or a table's key columns
    /// [default: function, or name for JSON and CSV]
    #[arg(long, value_name = "WHAT")]
    group_by: Option<GroupBy>,
}

impl Grouping {
    pub fn for_people(&self) -> GroupBy {
        self.group_by.clone().unwrap_or(GroupBy::Auto)
    }

    /// Programs rely on one row for each name.
    pub fn for_programs(&self) -> GroupBy {
        self.group_by.clone().unwrap_or(GroupBy::Name)
    }

    pub fn for_output(&self, is_json: bool) -> GroupBy {
        if is_json { self.for_programs() } else { self.for_people() }
    }
}

pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
    match number.filter(|number| number.is_finite() && *number >= 0.0) {
        Some(number) if number > 0.0 && number < 1.0 && !text.ends_with('%') => {
            Err("this could be a fraction or a percentage; write it with %, as in 5% or 0.5%")
        }
        Some(number) => Ok(number / 100.0),
        None => Err("expected a percentage, as in 5%"),
    }
}
