use std::io::Write;

use profdata_core::Mode;

use super::{Form, Report, Style, badge, flame, page};
use crate::Error;
use crate::answers::{Overview, Show};
use crate::coverage::{Shares, among};
use crate::rows::SortBy;

impl Report for Overview<'_> {
    fn write(&self, form: Form, style: Style, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let mut notes = Vec::new();
        // The page shows the lines around a patch too, so it takes the whole coverage.
        if form == Form::Page {
            return page::write(self, out).map(|()| notes);
        }
        let limited = self.patch.as_ref().map(|it| it.limit(self.profiles.clone())).transpose()?;
        let profiles = limited.as_ref().map_or(self.profiles.clone(), |it| vec![&it.profile]);
        let filters = [self.filters, limited.as_ref().map_or(&[], |it| &it.filters)].concat();
        if form == Form::Badge {
            let total = Shares::total(among(profiles)?);
            let share = total.get(total.main_kind());
            let what = "record of what did not run";
            share.whole().ok_or(Error::Lacks { mode: Mode::Coverage, what })?;
            return Ok(badge::draw(share, out).map(|()| notes)?);
        }
        if form != Form::Flame {
            return Show::new(profiles, &self.group_by, SortBy::Own, &filters)?
                .write(form, style, out);
        }
        let modes = Vec::from_iter(profiles.iter().map(|profile| profile.mode()));
        flame::of_profile(profiles[form.pick(&modes, &mut notes)?], self, out).map(|()| notes)
    }
}
