//! Code that comes from elsewhere: packages, modules, and the folders that a container is given.

use super::{
    Shell, UNKNOWN,
    addresses::is_remote,
    code::Language,
    contents::BUILD,
    lists::{list, lists},
    places::Access,
};

impl Shell<'_> {
    /// A package that a program fetches. One from a registry passes, and one from anywhere else is a download.
    pub(super) fn install(&mut self, program: &str, package: &str) {
        // `name@source`, where the name may start with `@scope/`.
        let source = match package.trim_start_matches('@').split_once('@') {
            Some((name, source)) if !name.contains(':') && !package.starts_with("git@") => source,
            _ => package,
        };
        let source = source.trim().trim_start_matches("git+");
        let forge = list("forges").find_map(|forge| {
            let (short, host) = forge.split_once(' ')?;
            Some(format!("{host}/{}", source.strip_prefix(short)?))
        });
        let path = source.split('#').next().unwrap_or(source);
        let is_short = lists("runners of javascript", program)
            && path.matches('/').count() == 1
            && !path.starts_with(['.', '/', '~', '@', UNKNOWN])
            && !path.contains(':')
            && !lists("archives", path);
        let has_host =
            is_remote(path) && path.split(':').next().is_some_and(|own| own.contains('.'));
        let is_tap =
            program == "brew" && !path.starts_with(['.', '/']) && !path.starts_with("homebrew/");
        if let Some(address) = forge {
            self.run_download(&address);
        } else if source.contains("://") || (has_host && lists("runners of javascript", program)) {
            self.run_download(source);
        } else if is_short {
            self.run_download(&format!("github.com/{path}"));
        } else if let Some((owner, tap)) = path.split_once('/').filter(|_| is_tap) {
            let tap = tap.split('/').next().unwrap_or(tap);
            let before = self.effects.len();
            self.run_download(&format!("github.com/{owner}/homebrew-{tap}"));
            if let Some(effect) = self.effects.get_mut(before) {
                effect.names.push(format!("{owner}/{tap}").to_lowercase());
            }
        } else if let Some((module, _)) = package.split_once('@').filter(|_| program == "go") {
            self.run_download(module);
        } else if source.starts_with("git@") {
            self.run_download(source);
        } else if path.starts_with(['.', '/']) {
            self.build(path);
        }
    }

    /// To build a folder runs its code, so it must not be a download.
    pub(super) fn build(&mut self, folder: &str) {
        self.run_file(&format!("{folder}/{BUILD}"), None, &[], None);
    }

    /// Runs a module of Python's, which may be named as `module:object`.
    pub(super) fn import(&mut self, module: &str) {
        let path = module.split(':').next().unwrap_or(module).replace('.', "/");
        for file in [".py", "/__main__.py"] {
            self.run_file(&format!("./{path}{file}"), Some(Language::Other), &[], None);
        }
    }

    /// A container can read all of `source:target` or `source=…,target=…`, and unless that says otherwise, change it.
    pub(super) fn mount(&mut self, mount: &str) {
        let mount = mount.trim_start_matches('=');
        let fields = || mount.split([',', ':']).map(|field| field.trim_matches('"'));
        let named = fields().find_map(|field| {
            let (key, path) = field.split_once('=')?;
            ["source", "src", "device"].contains(&&*key.to_lowercase()).then_some(path)
        });
        let source = named.or(mount.rsplit_once(":/").and(mount.split(':').next()));
        // Any other is the name of a volume.
        let Some(source) = source.filter(|path| path.starts_with(['/', '.', '~', UNKNOWN])) else {
            return;
        };
        self.touch(source, Access::Read);
        if !fields().skip(1).any(|field| ["ro", "readonly", "readonly=true"].contains(&field)) {
            let is_inside = self.resolve(source).iter().all(|path| self.is_in_project(path));
            self.touch(source, if is_inside { Access::Write } else { Access::Remove });
        }
    }
}
