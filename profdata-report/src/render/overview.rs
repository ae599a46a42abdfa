use std::io::Write;

use super::{Form, Report, Style, flame, page};
use crate::Error;
use crate::answers::{Overview, Show};
use crate::rows::SortBy;

impl Report for Overview<'_> {
    fn write(&self, form: Form, style: Style, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let mut notes = Vec::new();
        // The page shows the lines around a patch too, so it takes the whole coverage.
        if form == Form::Page {
            return page::of_profiles(self, out).map(|()| notes);
        }
        let limited = self.patch.map(|patch| patch.limit(self.profiles.clone())).transpose()?;
        let profiles = limited.as_ref().map_or(self.profiles.clone(), |it| vec![&it.profile]);
        let filters = [self.filters, limited.as_ref().map_or(&[], |it| &it.filters)].concat();
        if form != Form::Flame {
            return Show::new(profiles, &self.group_by, SortBy::Own, &filters)?
                .write(form, style, out);
        }
        let modes = Vec::from_iter(profiles.iter().map(|profile| profile.mode()));
        flame::of_profile(profiles[form.pick(&modes, &mut notes)?], self, out).map(|()| notes)
    }
}
