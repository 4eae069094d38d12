# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# What stands where the agent would write. Each platform adds what Ruby cannot see, such as a full disk.

module NodeCert
  module Writing
    # `paths` are what every run writes or makes, and `folders` those that the settings name.
    def self.obstacles(paths, folders, key_file)
      found = paths.map { |path| dead_link(File.dirname(path)) || folder_in_place(path) }
      [absent_key(key_file), *found, *folders.map { |path| dead_link(path) }].compact.uniq
    end

    # A key on a volume that is not mounted is not lost, and a new one would be hidden when that comes back.
    def self.absent_key(path)
      dead_link(path) if Files.list(File.dirname(File.realdirpath(path))).empty?
    rescue SystemCallError
      dead_link(path)
    end

    # The link or junction that leads nowhere, at this path or above it.
    def self.dead_link(path)
      return nil if File.exist?(path) || path == File.dirname(path)
      return dead_link(File.dirname(path)) unless File.symlink?(path)

      { 'path' => path, 'reason' => "is a link to #{File.readlink(path)}, which does not exist" }
    end

    def self.folder_in_place(path)
      { 'path' => path, 'reason' => 'is a folder, where a file belongs' } if File.directory?(path)
    end
  end
end
